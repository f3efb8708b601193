#include "graph/core/fold.hpp"

#include <algorithm>
#include <cmath>

#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {
namespace {

struct Operands {
  const Node& node;
  const Facts& facts;
  ElementType type;
  const Shape& shape;

  const Tensor& operator[](size_t index) const { return facts.input(node, index).value.value(); }
  Tensor make(const std::function<double(int64_t)>& value) const {
    return make_tensor(type, shape, value);
  }
  Tensor reshaped(Tensor tensor) const {
    tensor.shape = shape;
    return tensor;
  }
  // The element of an operand that broadcasting puts at a flat index of the result.
  double broadcast(size_t index, int64_t at) const {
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
    return value_at(tensor, offset);
  }
};

using Folder = Tensor (*)(const Operands&);
using Arithmetic = double (*)(double, double);

// An operator with one operand ignores the second number.
const auto arithmetic = by_operator<Arithmetic>({
    {"Add", [](double a, double b) { return a + b; }},
    {"Sub", [](double a, double b) { return a - b; }},
    {"Mul", [](double a, double b) { return a * b; }},
    {"Div", [](double a, double b) { return a / b; }},
    {"Mod", [](double a, double b) { return a - b * std::floor(a / b); }},
    {"Pow", [](double a, double b) { return std::pow(a, b); }},
    {"Min", [](double a, double b) { return std::min(a, b); }},
    {"Max", [](double a, double b) { return std::max(a, b); }},
    {"Equal", [](double a, double b) -> double { return a == b; }},
    {"Less", [](double a, double b) -> double { return a < b; }},
    {"Greater", [](double a, double b) -> double { return a > b; }},
    {"LessOrEqual", [](double a, double b) -> double { return a <= b; }},
    {"GreaterOrEqual", [](double a, double b) -> double { return a >= b; }},
    {"And", [](double a, double b) -> double { return a != 0 && b != 0; }},
    {"Or", [](double a, double b) -> double { return a != 0 || b != 0; }},
    {"Not", [](double a, double) -> double { return a == 0; }},
    {"Neg", [](double a, double) { return -a; }},
    {"Abs", [](double a, double) { return std::abs(a); }},
    {"Floor", [](double a, double) { return std::floor(a); }},
    {"Ceil", [](double a, double) { return std::ceil(a); }},
    {"Round", [](double a, double) { return std::nearbyint(a); }},
    {"Sqrt", [](double a, double) { return std::sqrt(a); }},
    {"Reciprocal", [](double a, double) { return 1 / a; }},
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

Tensor fold_product(const Operands& in) {
  if (element_count(in.shape) != 1) throw std::bad_optional_access();
  double product = 1;
  for (int64_t i = 0; i < in[0].size(); ++i) product *= value_at(in[0], i);
  return filled(in.type, in.shape, product);
}

// Its limits were attributes before opset 11.
Tensor fold_clip(const Operands& in) {
  const auto limit = [&](size_t operand, const char* attribute, float otherwise) -> double {
    return in.node.has_input(operand) ? in.broadcast(operand, 0)
                                      : in.node.get(attribute, otherwise);
  };
  const double low = limit(1, "min", -INFINITY);
  const double high = limit(2, "max", INFINITY);
  return in.make([&](int64_t at) { return std::min(std::max(value_at(in[0], at), low), high); });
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
    {"Cast", [](const Operands& in) { return with_type(in[0], in.type); }},
    {"ReduceProd", fold_product},
    {"Expand",
     [](const Operands& in) { return in.make([&](int64_t at) { return in.broadcast(0, at); }); }},
    {"Where",
     [](const Operands& in) {
       return in.make(
           [&](int64_t at) { return in.broadcast(in.broadcast(0, at) != 0 ? 1 : 2, at); });
     }},
    {"Range",
     [](const Operands& in) {
       return in.make([&](int64_t at) {
         return value_at(in[0], 0) + static_cast<double>(at) * value_at(in[2], 0);
       });
     }},
    {"ConstantOfShape",
     [](const Operands& in) {
       const auto* value = in.node.find<Tensor>("value");
       return filled(in.type, in.shape, value != nullptr ? value_at(*value, 0) : 0);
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
    if (compute == nullptr || node.inputs.size() > 2 || node.flag("fmod")) return std::nullopt;
    return in.make([&](int64_t at) {
      return compute(in.broadcast(0, at), in.broadcast(node.inputs.size() - 1, at));
    });
  } catch (const std::exception&) {
    // A malformed node has no value. Reporting it is the runtime's part.
    return std::nullopt;
  }
}

}  // namespace infermeter
