#pragma once

#include <functional>

#include "prepare/workload/workload_builder.hpp"

namespace infermeter {

/// Throws InputError unless `original` could be what `made` was made from.
void check_is_original(const ModelSource& original, const ModelSource& made);

/// Opens `original` as the reference for a workload of `made`. It takes that one's inputs and gives
/// that one's outputs, which are matched by name and then by place. Where the names and the types
/// are the same, it becomes the workload's `baseline` too, for as long as the result lives. Throws
/// what WorkloadBuilder::workload throws.
std::function<Checks::Reference()> open_original(Runtimes& runtimes, ModelSource& original,
                                                 const WorkloadBuilder& made, Workload& work);

}  // namespace infermeter
