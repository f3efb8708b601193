#include "inputs/values.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/tensor.hpp"
#include "base/vectorised.hpp"

namespace infermeter {
namespace {

constexpr uint32_t exponent = 0x7F800000;  // of a float32

// Calls `action` with a value of the type, if it is one of C++'s own.
template <class Action>
[[gnu::always_inline]] inline bool with_plain_type(ElementType type, const Action& action) {
  // clang-format off
  switch (type) {
    case ElementType::float32: action(float{}); return true;
    case ElementType::float64: action(double{}); return true;
    case ElementType::int8: action(int8_t{}); return true;
    case ElementType::int16: action(int16_t{}); return true;
    case ElementType::int32: action(int32_t{}); return true;
    case ElementType::int64: action(int64_t{}); return true;
    case ElementType::uint8: action(uint8_t{}); return true;
    case ElementType::uint16: action(uint16_t{}); return true;
    default: return false;
  }
  // clang-format on
}

}  // namespace

INFERMETER_VECTORISED void load_values(ElementType type, const char* from,
                                       std::span<double> values) {
  const auto load = [from, values]<class Stored>(Stored) __attribute__((always_inline)) {
    for (size_t at = 0; at < values.size(); ++at) {
      Stored value;
      std::memcpy(&value, from + at * sizeof value, sizeof value);
      values[at] = static_cast<double>(value);
    }
  };
  if (with_plain_type(type, load)) return;
  const Tensor tensor{
      type, {std::ssize(values)}, Blob::borrow({from, values.size() * traits(type).bits / 8}), {}};
  for (int64_t at = 0; at < std::ssize(values); ++at) values[at] = value_at(tensor, at);
}

INFERMETER_VECTORISED void store_values(ElementType type, std::span<const double> values,
                                        char* to) {
  const auto store = [values, to]<class Stored>(Stored) __attribute__((always_inline)) {
    // Locals, since a write through `out` could change a capture for all that the compiler knows.
    char* const out = to;
    const std::span<const double> in = values;
    for (size_t at = 0; at < in.size(); ++at) {
      const auto value = static_cast<Stored>(in[at]);
      std::memcpy(out + at * sizeof value, &value, sizeof value);
    }
  };
  if (with_plain_type(type, store)) return;
  const auto value = [&](int64_t at) { return values[at]; };
  std::ranges::copy(make_tensor(type, {std::ssize(values)}, value).bytes.view(), to);
}

INFERMETER_VECTORISED bool are_within(std::span<const double> values, double most) {
  int64_t inside = 0;
  for (const double value : values) inside += std::abs(value) <= most ? 1 : 0;
  return inside == std::ssize(values);
}

INFERMETER_VECTORISED bool are_whole(std::span<const double> values, double least, double most) {
  int64_t whole = 0;
  for (const double value : values)
    whole += std::min(std::max(std::floor(value), least), most) == value ? 1 : 0;
  return whole == std::ssize(values);
}

INFERMETER_VECTORISED bool copy_finite_floats(const char* from, size_t count, char* to) {
  uint32_t greatest = 0;
  for (size_t at = 0; at < count * sizeof greatest; at += sizeof greatest) {
    uint32_t bits = 0;
    std::memcpy(&bits, from + at, sizeof bits);
    std::memcpy(to + at, &bits, sizeof bits);
    greatest = std::max(greatest, bits & exponent);
  }
  return greatest != exponent;
}

INFERMETER_VECTORISED bool normalise_to_floats(ElementType type, const char* from, size_t count,
                                               double scale, double mean, double gain, char* to) {
  uint32_t greatest = 0;
  const auto convert = [=, &greatest]<class Stored>(Stored) __attribute__((always_inline)) {
    uint32_t seen = 0;
    for (size_t at = 0; at < count; ++at) {
      Stored value;
      std::memcpy(&value, from + at * sizeof value, sizeof value);
      const auto bits = std::bit_cast<uint32_t>(
          static_cast<float>((static_cast<double>(value) * scale - mean) * gain));
      std::memcpy(to + at * sizeof bits, &bits, sizeof bits);
      seen = std::max(seen, bits & exponent);
    }
    greatest = seen;
  };
  return with_plain_type(type, convert) && greatest != exponent;
}

INFERMETER_VECTORISED void normalise(std::span<double> values, double scale, double mean,
                                     double gain) {
  for (double& value : values) value = (value * scale - mean) * gain;
}

}  // namespace infermeter
