#include "base/tensor.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/error.hpp"

namespace infermeter {
namespace {

struct Half {
  uint16_t bits;
};
struct BrainFloat {
  uint16_t bits;
};
struct Flag {
  uint8_t byte;
};

// Calls `action` with a value of the C++ type that stores the elements.
template <class Action>
auto with_storage(ElementType type, const Action& action) {
  // clang-format off
  switch (type) {
    case ElementType::float32: return action(float{});
    case ElementType::float64: return action(double{});
    case ElementType::float16: return action(Half{});
    case ElementType::bfloat16: return action(BrainFloat{});
    case ElementType::boolean: return action(Flag{});
    case ElementType::int8: return action(int8_t{});
    case ElementType::int16: return action(int16_t{});
    case ElementType::int32: return action(int32_t{});
    case ElementType::int64: return action(int64_t{});
    case ElementType::uint8: return action(uint8_t{});
    case ElementType::uint16: return action(uint16_t{});
    case ElementType::uint32: return action(uint32_t{});
    case ElementType::uint64: return action(uint64_t{});
    default: throw UnsupportedError("cannot compute with " + std::string(name_of(type)) + " values");
  }
  // clang-format on
}

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    return convert<To>(from_float16(value.bits));
  } else if constexpr (std::is_same_v<From, BrainFloat>) {
    return convert<To>(from_bfloat16(value.bits));
  } else if constexpr (std::is_same_v<From, Flag>) {
    return convert<To>(value.byte != 0 ? 1 : 0);
  } else if constexpr (std::is_same_v<To, Half>) {
    return {to_float16(static_cast<float>(value))};
  } else if constexpr (std::is_same_v<To, BrainFloat>) {
    return {to_bfloat16(static_cast<float>(value))};
  } else if constexpr (std::is_same_v<To, Flag>) {
    return {static_cast<uint8_t>(value != 0)};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(limits::max())) return limits::max();
    return value > static_cast<From>(limits::min()) ? static_cast<To>(value) : limits::min();
  } else {
    return static_cast<To>(value);
  }
}

template <class Result>
Result element(const Tensor& tensor, int64_t index) {
  return with_storage(tensor.type, [&]<class Stored>(Stored stored) {
    const size_t offset = static_cast<size_t>(index) * sizeof stored;
    if (index < 0 || offset >= tensor.bytes.size()) throw RunError("index outside a tensor");
    std::memcpy(&stored, tensor.bytes.data() + offset, sizeof stored);
    return convert<Result>(stored);
  });
}

template <class Source>
Tensor fill(ElementType type, Shape shape, const Source& source) {
  const int64_t count = element_count(shape);
  std::string bytes(static_cast<size_t>(byte_size(type, shape)), '\0');
  with_storage(type, [&]<class Stored>(Stored stored) {
    for (int64_t i = 0; i < count; ++i) {
      stored = convert<Stored>(source(i));
      std::memcpy(bytes.data() + static_cast<size_t>(i) * sizeof stored, &stored, sizeof stored);
    }
  });
  return {type, std::move(shape), Blob(std::move(bytes)), {}};
}

// Builds a tensor from runs of other tensors' elements.
class Assembler {
 public:
  Assembler(ElementType type, Shape shape) : result_{type, std::move(shape), {}, {}} {
    if (traits(type).bits % 8 != 0) {
      throw UnsupportedError("cannot rearrange " + std::string(name_of(type)) + " values");
    }
    bytes_.reserve(static_cast<size_t>(byte_size(type, result_.shape)));
  }

  void append(const Tensor& from, int64_t first, int64_t count) {
    if (from.type == ElementType::string) {
      const auto start = from.strings.begin() + first;
      result_.strings.insert(result_.strings.end(), start, start + count);
      return;
    }
    const int64_t width = traits(from.type).bits / 8;
    bytes_ += from.bytes.view().substr(first * width, count * width);
  }

  Tensor finish() {
    result_.bytes = Blob(std::move(bytes_));
    return std::move(result_);
  }

 private:
  Tensor result_;
  std::string bytes_;
};

}  // namespace

int64_t byte_size(ElementType type, const Shape& shape) {
  const int64_t count = element_count(shape);
  const int bits = traits(type).bits;
  return bits % 8 == 0 ? count * (bits / 8) : (count * bits + 7) / 8;
}

Tensor make_tensor(ElementType type, Shape shape, const std::function<double(int64_t)>& value) {
  return fill(type, std::move(shape), value);
}

Tensor make_float_tensor(Shape shape, std::span<const float> values) {
  return fill(ElementType::float32, std::move(shape), [&](int64_t i) { return values[i]; });
}

Tensor make_int_tensor(ElementType type, Shape shape, std::span<const int64_t> values) {
  return fill(type, std::move(shape), [&](int64_t i) { return values[i]; });
}

Tensor make_int_list(const std::vector<int64_t>& values) {
  return make_int_tensor(ElementType::int64, {rank_of(values)}, values);
}

double value_at(const Tensor& tensor, int64_t index) { return element<double>(tensor, index); }
int64_t int_at(const Tensor& tensor, int64_t index) { return element<int64_t>(tensor, index); }

std::vector<int64_t> to_ints(const Tensor& tensor) {
  std::vector<int64_t> values(static_cast<size_t>(tensor.size()));
  for (int64_t i = 0; i < rank_of(values); ++i) values[i] = int_at(tensor, i);
  return values;
}

bool identical(const Tensor& a, const Tensor& b) {
  return a.type == b.type && a.shape == b.shape && a.bytes.view() == b.bytes.view() &&
         a.strings == b.strings;
}

Tensor take(const Tensor& tensor, size_t axis, std::span<const int64_t> indices) {
  const std::span sizes(tensor.shape);
  const int64_t blocks = element_count(sizes.first(axis));
  const int64_t run = element_count(sizes.subspan(axis + 1));
  const int64_t length = tensor.shape.at(axis);
  if (std::ranges::any_of(indices, [&](int64_t index) { return index < 0 || index >= length; })) {
    throw RunError("index outside a tensor");
  }
  Shape shape = tensor.shape;
  shape[axis] = static_cast<int64_t>(indices.size());
  Assembler result(tensor.type, shape);
  for (int64_t block = 0; block < blocks; ++block) {
    for (const int64_t index : indices) result.append(tensor, (block * length + index) * run, run);
  }
  return result.finish();
}

Tensor concatenate(std::span<const Tensor> parts, size_t axis) {
  Shape shape = parts.front().shape;
  int64_t length = 0;
  for (const Tensor& part : parts) {
    if (axis < shape.size() && axis < part.shape.size()) shape[axis] = part.shape[axis];
    if (axis >= shape.size() || part.shape != shape || part.type != parts.front().type) {
      throw RunError("cannot join tensors of " + format_shape(parts.front().shape) + " and " +
                     format_shape(part.shape));
    }
    length += part.shape[axis];
  }
  shape[axis] = length;
  const int64_t blocks = element_count(std::span(shape).first(axis));
  Assembler result(parts.front().type, shape);
  for (int64_t block = 0; block < blocks; ++block) {
    for (const Tensor& part : parts) {
      const int64_t run = part.size() / blocks;
      result.append(part, block * run, run);
    }
  }
  return result.finish();
}

}  // namespace infermeter
