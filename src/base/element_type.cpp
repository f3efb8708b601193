#include "base/element_type.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

#include "base/text.hpp"
#include "base/vectorised.hpp"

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

// It has no branch, so that a loop over it is vectorised.
inline uint16_t nearest_float16(float value) {
  const auto bits = std::bit_cast<int32_t>(value);
  const int32_t size = bits & 0x7FFFFFFF;
  const auto pick = [size](int32_t below, int32_t smaller, int32_t other) {
    const int32_t mask = -static_cast<int32_t>(size < below);
    return (smaller & mask) | (other & ~mask);
  };
  // Beside 0.5, float32's last place is the step of float16's subnormal numbers.
  const int32_t subnormal = std::bit_cast<int32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3F000000;
  // This moves the exponent's bias from 127 to 15, and rounds a half to the even neighbour.
  const int32_t normal = (size - (112 << 23) + 0xFFF + ((size >> 13) & 1)) >> 13;
  constexpr auto least_normal = std::bit_cast<int32_t>(0x1p-14F);
  constexpr auto least_infinite = std::bit_cast<int32_t>(65520.0F);
  constexpr int32_t least_nan = 0x7F800001;
  const int32_t rounded =
      pick(least_normal, subnormal, pick(least_infinite, normal, pick(least_nan, 0x7C00, 0x7E00)));
  return static_cast<uint16_t>(rounded | ((bits >> 16) & 0x8000));
}

inline uint16_t nearest_bfloat16(float value) {
  if (std::isnan(value)) return 0x7FC0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U);
}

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

uint16_t to_float16(float value) { return nearest_float16(value); }

float from_float16(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1F;
  const int fraction = bits & 0x3FF;
  float size = exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                             : std::bit_cast<float>((exponent + 112) << 23 | fraction << 13);
  if (exponent == 0x1F) {
    using limits = std::numeric_limits<float>;
    size = fraction == 0 ? limits::infinity() : limits::quiet_NaN();
  }
  return (bits & 0x8000) != 0 ? -size : size;
}

uint16_t to_bfloat16(float value) { return nearest_bfloat16(value); }

float from_bfloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16U); }

INFERMETER_VECTORISED void round_floats(std::string_view floats, ElementType type, char* narrow) {
  constexpr size_t block_size = 256;
  std::array<float, block_size> from{};
  std::array<uint16_t, block_size> to{};
  for (size_t at = 0; at < floats.size(); at += sizeof from) {
    const size_t size = std::min(sizeof from, floats.size() - at);
    std::memcpy(from.data(), floats.data() + at, size);
    if (type == ElementType::float16) {
      for (size_t i = 0; i < block_size; ++i) to[i] = nearest_float16(from[i]);
    } else {
      for (size_t i = 0; i < block_size; ++i) to[i] = nearest_bfloat16(from[i]);
    }
    std::memcpy(narrow + at / 2, to.data(), size / 2);
  }
}

}  // namespace infermeter
