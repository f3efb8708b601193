#pragma once

#include "predict/kernel_spec.hpp"
#include "predict/operations.hpp"

namespace infermeter {

/// The type and the sizes of an operation by itself. An operator that is not known keeps its name
/// as its type, with its domain, and has its bytes and any FLOPs that can be counted.
KernelSpec spec_of(const Operation& operation, const Operations& operations);

/// For a step that only changes the layout of a value.
KernelSpec reorder_spec(const std::string& value, bool to_packed, const Operations& operations);

/// Whether it computes each element with an exponential or the like.
bool is_costly_elementwise(const KernelSpec& spec);

}  // namespace infermeter
