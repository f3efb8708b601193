#include "graph/core/fold.hpp"

#include <algorithm>
#include <cmath>
#include <new>
#include <stdexcept>
#include <utility>

#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {
namespace {

// It holds every 64-bit integer exactly, which a double does not.
using Number = long double;

// Runtimes differ in what they make of a NaN and of an integer that overflows, so a node that meets
// one is left to them.
[[noreturn]] void decline() { throw std::domain_error("no value that all runtimes agree on"); }

Number number_at(const Tensor& tensor, int64_t index) {
  if (tensor.type == ElementType::uint64) return static_cast<uint64_t>(int_at(tensor, index));
  if (is_integer(tensor.type)) return int_at(tensor, index);
  const double value = value_at(tensor, index);
  if (std::isnan(value)) decline();
  return value;
}

int64_t bits_of(Number value, ElementType type) {
  const bool is_signed = traits(type).kind == ElementKind::signed_integer;
  const Number end = std::ldexp(Number{1}, traits(type).bits - (is_signed ? 1 : 0));
  const Number whole = std::trunc(value);
  if (std::isnan(whole) || whole >= end || whole < (is_signed ? -end : 0)) decline();
  return is_signed ? static_cast<int64_t>(whole)
                   : static_cast<int64_t>(static_cast<uint64_t>(whole));
}

struct Operands {
  const Node& node;
  const Facts& facts;
  ElementType type;
  const Shape& shape;

  const Tensor& operator[](size_t index) const { return facts.input(node, index).value.value(); }
  // It asks for the elements in order.
  Tensor make(const std::function<Number(int64_t)>& value) const {
    if (!is_integer(type))
      return make_tensor(type, shape, [&](int64_t at) { return static_cast<double>(value(at)); });
    std::vector<int64_t> values(element_count(shape));
    for (int64_t at = 0; at < std::ssize(values); ++at) values[at] = bits_of(value(at), type);
    return make_int_tensor(type, shape, values);
  }
  Tensor reshaped(Tensor tensor) const {
    tensor.shape = shape;
    return tensor;
  }
  // The element of an operand that broadcasting puts at a flat index of the result.
  Number broadcast(size_t index, int64_t at) const {
    const Tensor& tensor = (*this)[index];
    int64_t offset = 0;
    int64_t stride = 1;
    for (size_t back = 1; back <= tensor.shape.size(); ++back) {
      const int64_t size = tensor.shape[tensor.shape.size() - back];
      const int64_t extent = shape.at(shape.size() - back);
      offset += size == 1 ? 0 : at % extent * stride;
      at /= extent;
      stride *= size;
    }
    return number_at(tensor, offset);
  }
};

using Folder = Tensor (*)(const Operands&);
using Arithmetic = Number (*)(Number, Number);

// The remainder has the sign of the divisor.
Number floored_remainder(Number a, Number b) {
  const Number rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// An operator with one operand ignores the second number.
const auto arithmetic = by_operator<Arithmetic>({
    {"Add", [](Number a, Number b) { return a + b; }},
    {"Sub", [](Number a, Number b) { return a - b; }},
    {"Mul", [](Number a, Number b) { return a * b; }},
    {"Div", [](Number a, Number b) { return a / b; }},
    {"Mod", floored_remainder},
    {"Pow",
     [](Number a, Number b) -> Number {
       return std::pow(static_cast<double>(a), static_cast<double>(b));
     }},
    {"Min", [](Number a, Number b) { return std::min(a, b); }},
    {"Max", [](Number a, Number b) { return std::max(a, b); }},
    {"Equal", [](Number a, Number b) -> Number { return a == b; }},
    {"Less", [](Number a, Number b) -> Number { return a < b; }},
    {"Greater", [](Number a, Number b) -> Number { return a > b; }},
    {"LessOrEqual", [](Number a, Number b) -> Number { return a <= b; }},
    {"GreaterOrEqual", [](Number a, Number b) -> Number { return a >= b; }},
    {"And", [](Number a, Number b) -> Number { return a != 0 && b != 0; }},
    {"Or", [](Number a, Number b) -> Number { return a != 0 || b != 0; }},
    {"Not", [](Number a, Number) -> Number { return a == 0; }},
    {"Neg", [](Number a, Number) { return -a; }},
    {"Abs", [](Number a, Number) { return std::abs(a); }},
    {"Floor", [](Number a, Number) { return std::floor(a); }},
    {"Ceil", [](Number a, Number) { return std::ceil(a); }},
    {"Round", [](Number a, Number) { return std::nearbyint(a); }},
    {"Sqrt", [](Number a, Number) { return std::sqrt(a); }},
    {"Reciprocal", [](Number a, Number) { return 1 / a; }},
});

Tensor fold_gather(const Operands& in) {
  const size_t axis = normalise_axis(in.node.get<int64_t>("axis", 0), in[0].shape.size());
  std::vector<int64_t> indices = to_ints(in[1]);
  for (int64_t& index : indices) index += index < 0 ? in[0].shape[axis] : 0;
  return in.reshaped(take(in[0], axis, indices));
}

Tensor fold_concat(const Operands& in) {
  std::vector<Tensor> parts(in.node.inputs.size());
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = in[i];
  return concatenate(parts, normalise_axis(in.node.get<int64_t>("axis", 0), in.shape.size()));
}

Tensor fold_slice(const Operands& in) {
  const auto starts = in.facts.ints(in.node, "starts", 1).value();
  const auto axes = in.facts.ints(in.node, "axes", 3).value();
  const auto steps = in.facts.ints(in.node, "steps", 4).value();
  Tensor result = in[0];
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = axes.empty() ? i : normalise_axis(axes.at(i), in.shape.size());
    const int64_t size = result.shape.at(axis);
    const int64_t step = steps.empty() ? 1 : std::clamp(steps.at(i), -size, size);
    const int64_t start =
        std::max<int64_t>(std::min(starts[i] + (starts[i] < 0 ? size : 0), size - 1), 0);
    std::vector<int64_t> indices(in.shape.at(axis));
    for (int64_t n = 0; n < std::ssize(indices); ++n) indices[n] = start + n * step;
    result = take(result, axis, indices);
  }
  return result;
}

// Only a reduction of everything.
Tensor fold_reduction(const Operands& in, const std::string& op) {
  if (element_count(in.shape) != 1) decline();
  if (in[0].size() == 0 && op == "Mul") return filled(in.type, in.shape, 1);
  Number result = number_at(in[0], 0);
  for (int64_t i = 1; i < in[0].size(); ++i)
    result = arithmetic.at(op)(result, number_at(in[0], i));
  return in.make([&](int64_t) { return result; });
}

// Its limits were attributes before opset 11.
Tensor fold_clip(const Operands& in) {
  const auto limit = [&](size_t operand, const char* attribute, float otherwise) -> Number {
    return in.node.has_input(operand) ? in.broadcast(operand, 0)
                                      : in.node.get(attribute, otherwise);
  };
  const Number low = limit(1, "min", -INFINITY);
  const Number high = limit(2, "max", INFINITY);
  return in.make([&](int64_t at) {
    const Number value = std::min(std::max(number_at(in[0], at), low), high);
    // A limit that is left out is the type's largest finite number.
    if (std::isinf(value)) decline();
    return value;
  });
}

Tensor fold_cast(const Operands& in) {
  if (!is_floating(in[0].type) || !is_integer(in.type)) return with_type(in[0], in.type);
  return in.make([&](int64_t at) { return number_at(in[0], at); });
}

// Each element is the one before it plus the step, so that their rounding adds up as in a runtime.
Tensor fold_range(const Operands& in) {
  Number next = number_at(in[0], 0);
  return in.make([&](int64_t) {
    const Number sum = next + number_at(in[2], 0);
    return std::exchange(next, in.type == ElementType::float32 ? static_cast<float>(sum) : sum);
  });
}

const auto folders = by_operator<Folder>({
    {"Clip", fold_clip},
    {"Identity Flatten Reshape Squeeze Unsqueeze",
     [](const Operands& in) { return in.reshaped(in[0]); }},
    {"Gather", fold_gather},
    {"Concat", fold_concat},
    {"Slice", fold_slice},
    {"Transpose",
     [](const Operands& in) { return transpose(in[0], in.node.get<Shape>("perm", {})); }},
    {"Cast", fold_cast},
    {"ReduceMax", [](const Operands& in) { return fold_reduction(in, "Max"); }},
    {"ReduceMin", [](const Operands& in) { return fold_reduction(in, "Min"); }},
    {"ReduceProd", [](const Operands& in) { return fold_reduction(in, "Mul"); }},
    {"ReduceSum", [](const Operands& in) { return fold_reduction(in, "Add"); }},
    {"Expand",
     [](const Operands& in) { return in.make([&](int64_t at) { return in.broadcast(0, at); }); }},
    {"Where",
     [](const Operands& in) {
       return in.make(
           [&](int64_t at) { return in.broadcast(in.broadcast(0, at) != 0 ? 1 : 2, at); });
     }},
    {"Range", fold_range},
    {"ConstantOfShape",
     [](const Operands& in) {
       const auto* value = in.node.find<Tensor>("value");
       return in.make([&](int64_t) { return value != nullptr ? number_at(*value, 0) : 0; });
     }},
});

std::optional<Tensor> fold_size(const Node& node, const Fact& input, const Shape& result) {
  if (!input.shape) return std::nullopt;
  Shape sizes = {element_count(*input.shape)};
  if (node.op == "Shape") {
    const int64_t rank = rank_of(*input.shape);
    auto start = node.get<int64_t>("start", 0);
    start = std::clamp<int64_t>(start < 0 ? start + rank : start, 0, rank);
    const int64_t end = std::min(start + element_count(result), rank);
    sizes.assign(input.shape->begin() + start, input.shape->begin() + end);
  }
  if (!is_known(sizes) || std::ssize(sizes) != element_count(result)) return std::nullopt;
  return make_int_tensor(ElementType::int64, result, sizes);
}

}  // namespace

std::optional<Tensor> fold(const Node& node, const Facts& facts, const Fact& result) {
  if (!node.domain.empty() || !result.has_known_shape() || !is_numeric(result.type) ||
      element_count(*result.shape) > max_folded_elements) {
    return std::nullopt;
  }
  if (reads_shape(node)) return fold_size(node, facts.input(node, 0), *result.shape);
  const bool operands_known = std::ranges::all_of(node.inputs, [&](const std::string& name) {
    const auto& value = facts[name].value;
    return name.empty() || (value && value->size() <= max_folded_elements);
  });
  return operands_known && !node.inputs.empty() ? fold_any_size(node, facts, result) : std::nullopt;
}

std::optional<Tensor> fold_any_size(const Node& node, const Facts& facts, const Fact& result) {
  const Operands in{node, facts, result.type, *result.shape};
  try {
    if (const Folder folder = entry_or(folders, node.op, nullptr)) return folder(in);
    const Arithmetic compute = entry_or(arithmetic, node.op, nullptr);
    // With an axis, an operator from before opset 7 broadcasts in another way.
    if (compute == nullptr || node.inputs.size() > 2 || node.flag("fmod") ||
        node.attributes.contains("axis"))
      return std::nullopt;
    return in.make([&](int64_t at) {
      return compute(in.broadcast(0, at), in.broadcast(node.inputs.size() - 1, at));
    });
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception&) {
    // A malformed node has no value. Reporting it is the runtime's part.
    return std::nullopt;
  }
}

}  // namespace infermeter
