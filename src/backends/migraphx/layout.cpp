#include "backends/migraphx/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr auto element_types = std::to_array<std::pair<migraphx_shape_datatype_t, ElementType>>({
    {migraphx_shape_bool_type, ElementType::boolean},
    {migraphx_shape_half_type, ElementType::float16},
    {migraphx_shape_bf16_type, ElementType::bfloat16},
    {migraphx_shape_float_type, ElementType::float32},
    {migraphx_shape_double_type, ElementType::float64},
    {migraphx_shape_int8_type, ElementType::int8},
    {migraphx_shape_int16_type, ElementType::int16},
    {migraphx_shape_int32_type, ElementType::int32},
    {migraphx_shape_int64_type, ElementType::int64},
    {migraphx_shape_uint8_type, ElementType::uint8},
    {migraphx_shape_uint16_type, ElementType::uint16},
    {migraphx_shape_uint32_type, ElementType::uint32},
    {migraphx_shape_uint64_type, ElementType::uint64},
});

Shape read_sizes(decltype(migraphx_shape_lengths)* function, const_migraphx_shape_t shape) {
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

BufferLayout read_layout(const MigraphxApi& api, const_migraphx_shape_t shape,
                         const std::string& name) {
  const migraphx_shape_datatype_t type = api.get(api.shape_type, shape);
  if (type == migraphx_shape_tuple_type || api.get(api.shape_dynamic, shape)) {
    throw UnsupportedError(
        fmt::format("{} has no fixed shape in this MIGraphX program; compile it for fixed shapes",
                    quote(name)));
  }
  const auto* known = std::ranges::find(element_types, type, [](const auto& t) { return t.first; });
  if (known == element_types.end()) {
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

bool numbers_types_alike(const MigraphxApi& api) {
  return std::ranges::all_of(element_types, [&](const auto& type) {
    try {
      const auto scalar = api.make(api.shape_destroy, api.shape_create_scalar, type.first);
      return std::cmp_equal(api.get(api.shape_bytes, scalar.get()), byte_size(type.second, {}));
    } catch (const std::runtime_error&) {
      return false;
    }
  });
}

}  // namespace infermeter
