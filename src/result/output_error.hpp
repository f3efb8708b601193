#pragma once

#include <string>

#include "base/tensor.hpp"
#include "result/record.hpp"

namespace infermeter {

enum class Scale {
  floored,  ///< so that rounding in outputs near zero is no large error
  own       ///< the floor applies only where all of `want` is zero
};

/// `rel_l2` is rms(got - want) / max(rms(want), 0.001). It is infinite when the shapes differ, or
/// where only one side is NaN or infinite. Elements with no arithmetic count 1 when they differ.
OutputError tensor_error(const Tensor& got, const Tensor& want, Scale scale = Scale::floored);

struct OutputCheck {
  OutputError error;  ///< the worst over the outputs
  std::string worst_output;
};

/// An output that `got` lacks has an infinite error.
OutputCheck check_outputs(const TensorMap& got, const TensorMap& want);

/// The first tensor that holds a NaN or an infinity, if any does.
std::optional<std::string> find_non_finite(const TensorMap& tensors);

/// The first tensor that holds a NaN, if any does.
std::optional<std::string> find_nan(const TensorMap& tensors);

}  // namespace infermeter
