#include "result/output_error.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace infermeter {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double least_scale = 0.001;

template <class Test>
std::optional<std::string> first_holding(const TensorMap& tensors, const Test& test) {
  for (const auto& [name, tensor] : tensors) {
    const int64_t count = is_floating(tensor.type) ? tensor.size() : 0;
    for (int64_t i = 0; i < count; ++i) {
      if (test(value_at(tensor, i))) return name;
    }
  }
  return std::nullopt;
}

}  // namespace

OutputError tensor_error(const Tensor& got, const Tensor& want, Scale scale) {
  if (got.shape != want.shape) return {infinity, infinity};
  if (identical(got, want)) return {};
  if (!is_numeric(got.type) || !is_numeric(want.type)) return {1, 1};

  const int64_t count = want.size();
  double error_squares = 0;
  double want_squares = 0;
  double max_abs = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double a = value_at(got, i);
    const double b = value_at(want, i);
    if (!std::isfinite(a) || !std::isfinite(b)) {
      if (a == b || (std::isnan(a) && std::isnan(b))) continue;
      return {infinity, infinity};
    }
    error_squares += (a - b) * (a - b);
    want_squares += b * b;
    max_abs = std::max(max_abs, std::abs(a - b));
  }
  const auto rms = [&](double squares) {
    return std::sqrt(squares / static_cast<double>(std::max<int64_t>(count, 1)));
  };
  const double floor = scale == Scale::own && want_squares > 0 ? 0 : least_scale;
  const double rel_l2 = rms(error_squares) / std::max(rms(want_squares), floor);
  return {std::isnan(rel_l2) ? infinity : rel_l2, max_abs};
}

OutputCheck check_outputs(const TensorMap& got, const TensorMap& want) {
  OutputCheck check;
  for (const auto& [name, expected] : want) {
    const auto found = got.find(name);
    const OutputError error = found == got.end() ? OutputError{infinity, infinity}
                                                 : tensor_error(found->second, expected);
    if (error.rel_l2 > check.error.rel_l2) check.worst_output = name;
    check.error = {std::max(check.error.rel_l2, error.rel_l2),
                   std::max(check.error.max_abs, error.max_abs)};
  }
  return check;
}

std::optional<std::string> find_non_finite(const TensorMap& tensors) {
  return first_holding(tensors, [](double value) { return !std::isfinite(value); });
}

std::optional<std::string> find_nan(const TensorMap& tensors) {
  return first_holding(tensors, [](double value) { return std::isnan(value); });
}

}  // namespace infermeter
