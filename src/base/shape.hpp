#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace infermeter {

/// Sizes by axis. An empty shape is a scalar. Where sizes may be unknown, they are negative.
using Shape = std::vector<int64_t>;

inline constexpr size_t max_rank = 32;
/// No one input may hold more elements than this.
inline constexpr int64_t max_input_elements = int64_t{1} << 32;

/// The product of the sizes; -1 when one is unknown, and 2^56 when the product is larger.
int64_t element_count(std::span<const int64_t> shape);
bool is_known(const Shape& shape);
inline int64_t rank_of(const Shape& shape) { return static_cast<int64_t>(shape.size()); }

/// `1x3x224x224`, `?x4` or `scalar`.
std::string format_shape(const Shape& shape);
/// Reads `1x3x224`, `1,3,224`, `[1, 3, 224]`, `(1,)` and `[]`. `?`, `None` and -1 become -1.
std::optional<Shape> parse_shape(std::string_view text);
/// Throws InputError, naming `what`, for a shape past the limits above.
void check_shape_limits(const Shape& shape, std::string_view what);

}  // namespace infermeter
