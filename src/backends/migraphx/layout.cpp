#include "backends/migraphx/layout.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

Shape read_sizes(decltype(MigraphxApi::shape_lengths) function, const mgx::Shape* shape) {
  const size_t* sizes = nullptr;
  size_t count = 0;
  MigraphxApi::call(function, &sizes, &count, shape);
  return {sizes, sizes + count};
}

bool is_row_major(const Shape& shape, const Shape& strides) {
  int64_t step = 1;
  for (size_t axis = shape.size(); axis-- > 0; step *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != step) return element_count(shape) == 0;
  }
  return true;
}

}  // namespace

Port BufferLayout::stored() const {
  if (strides.empty()) return port;
  int64_t last = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis)
    last += (port.shape[axis] - 1) * strides[axis];
  return {port.name, port.type, {last + 1}};
}

Tensor BufferLayout::unpack(const Tensor& stored) const {
  if (strides.empty()) return stored;
  std::vector<int64_t> places(element_count(port.shape));
  for (int64_t element = 0; element < std::ssize(places); ++element) {
    int64_t rest = element;
    for (size_t axis = strides.size(); axis-- > 0; rest /= port.shape[axis]) {
      places[element] += rest % port.shape[axis] * strides[axis];
    }
  }
  Tensor tensor = take(stored, 0, places);
  tensor.shape = port.shape;
  return tensor;
}

BufferLayout read_layout(const MigraphxApi& api, const mgx::Shape* shape, const std::string& name) {
  const mgx::TypeNumber type = api.get(api.shape_type, shape);
  if (type == migraphx_tuple || api.get(api.shape_dynamic, shape)) {
    throw UnsupportedError(
        fmt::format("{} has no fixed shape in this MIGraphX program; compile it for fixed shapes",
                    quote(name)));
  }
  const auto known = api.types.find(type);
  if (known == api.types.end()) {
    throw UnsupportedError(
        fmt::format("{} has an 8-bit or 4-bit float type; cast it inside the model", quote(name)));
  }
  BufferLayout layout{{name, known->second, read_sizes(api.shape_lengths, shape)},
                      read_sizes(api.shape_strides, shape)};
  // MIGraphX has no rank 0. It writes a scalar as one element with no stride.
  if (layout.port.shape == Shape{1} && layout.strides == Shape{0}) layout.port.shape.clear();
  if (is_row_major(layout.port.shape, layout.strides)) layout.strides.clear();
  return layout;
}

}  // namespace infermeter
