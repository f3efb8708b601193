#pragma once

#include <map>
#include <string>
#include <vector>

#include "prepare/workload/workload_builder.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// By input.
using ShapeRanges = std::map<std::string, ShapeRange>;

/// A range for every input of `usual`. One that was given none follows the others in the batch and
/// in the dimensions that they share. Throws InputError for a range over a size that the model
/// fixes, and for ranges that disagree on one dimension.
ShapeRanges complete_ranges(const Model& model, const FeedPlan& usual, const ShapeRanges& given);

/// Generated inputs and their reference outputs at the least and at the most shapes, leaving out an
/// end that is the usual. Throws UnsupportedError when the model, as written, does not take one.
std::vector<Workload> workloads_at_ends(Runtimes& runtimes, const WorkloadBuilder& builder,
                                        const ShapeRanges& ranges);

/// A sentence for each input that takes more than one shape.
std::vector<std::string> describe_ranges(const ShapeRanges& ranges);

}  // namespace infermeter
