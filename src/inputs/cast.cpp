#include "inputs/cast.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "inputs/values.hpp"

namespace infermeter {
namespace {

// It holds every 64-bit integer exactly, on x86-64 and on Arm.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

std::optional<Exact> exact_at(const Tensor& tensor, int64_t index) {
  if (tensor.type == ElementType::uint64) return static_cast<uint64_t>(int_at(tensor, index));
  if (tensor.type == ElementType::int64) return int_at(tensor, index);
  if (tensor.type != ElementType::string) return value_at(tensor, index);
  const std::string word = lower(trim(tensor.strings[index]));
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  return parse_double(word) ? std::optional(std::strtold(word.c_str(), nullptr)) : std::nullopt;
}

// The least and the greatest finite value.
std::pair<Exact, Exact> limits_of(ElementType type) {
  const auto [name, bits, kind, aliases] = traits(type);
  if (kind == ElementKind::boolean) return {0, 1};
  if (kind == ElementKind::unsigned_integer) return {0, std::ldexp(1.0L, bits) - 1};
  if (kind == ElementKind::signed_integer)
    return {-std::ldexp(1.0L, bits - 1), std::ldexp(1.0L, bits - 1) - 1};
  return {-largest_finite(type), largest_finite(type)};
}

std::string place_of(int64_t index, const Shape& shape) {
  std::string place;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    place.insert(0, fmt::format("[{}]", index % shape[axis]));
  }
  return place.empty() ? "" : " at " + place;
}

}  // namespace

double largest_finite(ElementType type) {
  if (type == ElementType::float16) return 65519;
  if (type == ElementType::bfloat16) return 0x1.FEp127;
  // A float32's greatest value, printed with eight digits, is a little more than itself.
  return type == ElementType::float32 ? 3.40282355e38 : std::numeric_limits<double>::max();
}

double largest_whole_number(ElementType type) {
  if (type == ElementType::float16) return 0x1p11;
  if (type == ElementType::bfloat16) return 0x1p8;
  if (type == ElementType::float32) return 0x1p24;
  return static_cast<double>(std::min<Exact>(limits_of(type).second, 0x1p53));
}

bool cast_values(ElementType stored, const char* from, size_t count, ElementType type, char* to) {
  if (!is_numeric(stored) || !is_numeric(type)) return false;
  const bool is_whole = !is_floating(type);
  // A double that is as large as 2^53 may have been rounded.
  const double most =
      is_whole ? std::min(largest_whole_number(type), 0x1p53 - 1) : largest_finite(type);
  const double least = traits(type).kind == ElementKind::signed_integer ? -most : 0;
  std::array<double, values_in_a_block> block;
  for (size_t at = 0; at < count; at += block.size()) {
    const auto values = std::span(block).first(std::min(block.size(), count - at));
    load_values(stored, from + at * traits(stored).bits / 8, values);
    if (!(is_whole ? are_whole(values, least, most) : are_within(values, most))) return false;
    store_values(type, values, to + at * traits(type).bits / 8);
  }
  return true;
}

Tensor cast_tensor(const Tensor& tensor, ElementType type, const std::string& what) {
  if (tensor.type == type) return tensor;
  if (!is_numeric(type) || traits(tensor.type).kind == ElementKind::other) {
    throw InputError(fmt::format("{} holds {} values, but the model takes {}", what,
                                 name_of(tensor.type), name_of(type)));
  }
  std::string bytes(byte_size(type, tensor.shape), '\0');
  if (cast_values(tensor.type, tensor.bytes.data(), tensor.size(), type, bytes.data())) {
    tensor.bytes.release_pages();
    return {type, tensor.shape, Blob(std::move(bytes)), {}};
  }
  const auto [least, most] = limits_of(type);
  const auto checked = [&](int64_t index) {
    const auto value = exact_at(tensor, index);
    const bool fits =
        value &&
        (is_floating(type) ? !std::isfinite(*value) || std::abs(*value) <= most
                           : *value >= least && *value <= most && *value == std::floor(*value));
    if (fits) return *value;
    std::string text = tensor.type == ElementType::string ? quote(tensor.strings[index])
                                                          : fmt::format("{:.0f}", *value);
    if (is_floating(tensor.type)) text = fmt::format("{}", static_cast<double>(*value));
    throw InputError(fmt::format("{} holds {}{}, which does not fit the model's type, {}", what,
                                 text, place_of(index, tensor.shape), name_of(type)));
  };
  if (!is_integer(type) || traits(type).bits < 64) {
    return make_tensor(type, tensor.shape,
                       [&](int64_t i) { return static_cast<double>(checked(i)); });
  }
  for (size_t at = 0; at < bytes.size(); at += sizeof(int64_t)) {
    const Exact value = checked(static_cast<int64_t>(at / sizeof(int64_t)));
    const auto bits = value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value))
                                : static_cast<uint64_t>(value);
    std::memcpy(&bytes[at], &bits, sizeof bits);
  }
  return {type, tensor.shape, Blob(std::move(bytes)), {}};
}

}  // namespace infermeter
