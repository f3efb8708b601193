#include "base/shape.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {

int64_t element_count(std::span<const int64_t> shape) {
  // Low enough that a count times an element's bytes, or a sum of a few, cannot overflow.
  constexpr int64_t ceiling = int64_t{1} << 56;
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) return -1;
    if (__builtin_mul_overflow(count, size, &count) || count > ceiling) count = ceiling;
  }
  return count;
}

bool is_known(const Shape& shape) { return element_count(shape) >= 0; }

std::string format_shape(const Shape& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return shape.empty() ? "scalar" : join(sizes, "x");
}

std::optional<Shape> parse_shape(std::string_view text) {
  text = trim(text);
  if (text.empty()) return std::nullopt;
  if (text == "scalar") return Shape{};
  if ((text.front() == '[' && text.back() == ']') || (text.front() == '(' && text.back() == ')')) {
    text = trim(text.substr(1, text.size() - 2));
    if (text.empty()) return Shape{};
    if (text.ends_with(',')) text.remove_suffix(1);
  }
  const bool has_separator = text.find_first_of("xX,;") != std::string_view::npos;
  Shape shape;
  for (const std::string& part : has_separator ? split(text, "xX,;") : split(one_line(text), " ")) {
    const bool open = trim(part) == "?" || lower(trim(part)) == "none";
    const auto size = open ? -1 : parse_int(part);
    if (!size || *size < -1) return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

void check_shape_limits(const Shape& shape, std::string_view what) {
  if (shape.size() > max_rank) {
    throw InputError(fmt::format("{} has {} axes; the limit is {}", what, shape.size(), max_rank));
  }
  Shape least = shape;
  for (int64_t& size : least) size = std::max<int64_t>(size, 1);
  if (element_count(least) > max_input_elements) {
    throw InputError(fmt::format("{} is {}, which is past the limit of {} elements for one input",
                                 what, format_shape(shape), max_input_elements));
  }
}

}  // namespace infermeter
