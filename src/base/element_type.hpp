#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace infermeter {

/// The type of a tensor's elements. The numbers are ONNX's, and its other types pass through.
enum class ElementType : int32_t {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
};

/// `other` is a type that can be stored and moved but not computed with, such as float8 or int4.
enum class ElementKind { floating, signed_integer, unsigned_integer, boolean, string, other };

struct ElementTraits {
  std::string_view name;
  int bits;  ///< 0 for strings and for types that are not known
  ElementKind kind;
  std::array<std::string_view, 4> aliases{};
};

const ElementTraits& traits(ElementType type);
inline std::string_view name_of(ElementType type) { return traits(type).name; }
inline bool is_floating(ElementType type) { return traits(type).kind == ElementKind::floating; }
bool is_integer(ElementType type);
/// Floating, integer or boolean.
bool is_numeric(ElementType type);

/// Reads the spellings in common use, in any case: `float32`, `fp32`, `np.float32`,
/// `tensor(float)`.
std::optional<ElementType> parse_element_type(std::string_view text);

/// Conversions that round to the nearest, ties to even.
uint16_t to_float16(float value);
uint16_t to_bfloat16(float value);
float from_float16(uint16_t bits);
float from_bfloat16(uint16_t bits);
/// Rounds the bytes of many float32 numbers to float16 or bfloat16, into half as many bytes.
void round_floats(std::string_view floats, ElementType type, char* narrow);

}  // namespace infermeter
