#include "backends/tensorrt/module/api.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {

void TensorRtLog::log(Severity severity, const char* message) noexcept {
  constexpr size_t most_errors = 3;
  if (severity > Severity::kERROR) return;
  const std::scoped_lock lock(mutex_);
  if (errors_.size() < most_errors) errors_.push_back(one_line(message));
}

std::string TensorRtLog::take() {
  const std::scoped_lock lock(mutex_);
  return errors_.empty() ? "it gave no reason" : join(std::exchange(errors_, {}), "; ");
}

void TensorRtLog::fail(std::string_view action) {
  throw RunError(fmt::format("TensorRT could not {}: {}", action, take()));
}

Library load_beside(const Library& nvinfer, std::string_view name) {
  return Library(nvinfer.path().parent_path() /
                 fmt::format("lib{}.so.{}", name, NV_TENSORRT_MAJOR));
}

Shape shape_of(const nvinfer1::Dims& dims) { return {dims.d, dims.d + std::max(dims.nbDims, 0)}; }

nvinfer1::Dims dims_of(const Shape& shape) {
  if (rank_of(shape) > nvinfer1::Dims::MAX_DIMS) {
    throw UnsupportedError(fmt::format("{} has more axes than TensorRT takes; use --backend ort",
                                       format_shape(shape)));
  }
  nvinfer1::Dims dims{static_cast<int32_t>(shape.size()), {}};
  std::ranges::copy(shape, dims.d);
  return dims;
}

}  // namespace infermeter
