#include "base/element_type.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "base/text.hpp"

namespace infermeter {
namespace {

using enum ElementKind;

// Indexed by ONNX's number for the type.
constexpr auto all_traits = std::to_array<ElementTraits>({
    {"undefined", 0, other},
    {"float32", 32, floating, {"float", "fp32", "f32", "single"}},
    {"uint8", 8, unsigned_integer},
    {"int8", 8, signed_integer},
    {"uint16", 16, unsigned_integer},
    {"int16", 16, signed_integer},
    {"int32", 32, signed_integer},
    {"int64", 64, signed_integer, {"long"}},
    {"string", 0, string, {"str"}},
    {"bool", 8, boolean, {"boolean", "bool_"}},
    {"float16", 16, floating, {"half", "fp16", "f16"}},
    {"float64", 64, floating, {"double", "fp64", "f64"}},
    {"uint32", 32, unsigned_integer},
    {"uint64", 64, unsigned_integer},
    {"complex64", 64, other},
    {"complex128", 128, other},
    {"bfloat16", 16, floating, {"bf16"}},
    {"float8e4m3fn", 8, other},
    {"float8e4m3fnuz", 8, other},
    {"float8e5m2", 8, other},
    {"float8e5m2fnuz", 8, other},
    {"uint4", 4, other},
    {"int4", 4, other},
    {"float4e2m1", 4, other},
    {"float8e8m0", 8, other},
    {"uint2", 2, other},
    {"int2", 2, other},
});

}  // namespace

const ElementTraits& traits(ElementType type) {
  const auto index = static_cast<size_t>(type);
  return all_traits[index < all_traits.size() ? index : 0];
}

bool is_integer(ElementType type) {
  return traits(type).kind == signed_integer || traits(type).kind == unsigned_integer;
}

bool is_numeric(ElementType type) {
  return traits(type).kind != other && traits(type).kind != string;
}

std::optional<ElementType> parse_element_type(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view name = lowered;
  if (name.starts_with("tensor(") && name.ends_with(')')) name = name.substr(7, name.size() - 8);
  for (const std::string_view prefix : {"np.", "numpy.", "torch.", "tf."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (name.ends_with("_t")) name.remove_suffix(2);
  if (name.empty()) return std::nullopt;
  for (size_t index = 1; index < all_traits.size(); ++index) {
    const ElementTraits& row = all_traits[index];
    if (row.name == name || std::ranges::count(row.aliases, name) > 0)
      return static_cast<ElementType>(index);
  }
  return std::nullopt;
}

uint16_t to_float16(float value) {
  const unsigned sign = std::signbit(value) ? 0x8000U : 0U;
  const float size = std::abs(value);
  if (std::isnan(size)) return static_cast<uint16_t>(sign | 0x7E00U);
  if (size >= 65520.0F) return static_cast<uint16_t>(sign | 0x7C00U);
  // Count steps of the value's binade; a count of 2048 carries into the exponent by itself.
  const int exponent = size < 0x1p-14F ? -14 : std::ilogb(size);
  const auto steps = static_cast<unsigned>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return static_cast<uint16_t>(sign | ((static_cast<unsigned>(exponent + 14) << 10U) + steps));
}

float from_float16(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1F;
  const int fraction = bits & 0x3FF;
  float size =
      std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 1024 + fraction), exponent - 25);
  if (exponent == 0x1F) {
    using limits = std::numeric_limits<float>;
    size = fraction == 0 ? limits::infinity() : limits::quiet_NaN();
  }
  return (bits & 0x8000) != 0 ? -size : size;
}

uint16_t to_bfloat16(float value) {
  if (std::isnan(value)) return 0x7FC0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U);
}

float from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16U); }

}  // namespace infermeter
