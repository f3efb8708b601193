#include "predict/describe.hpp"

#include <algorithm>
#include <numeric>

#include "graph/core/cost.hpp"
#include "graph/core/einsum.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

// Sizes saturate here, so that sums and small multiples of them cannot overflow.
constexpr double largest_size = 0x1p56;
// Integers this few are sizes and indices, whose arithmetic costs the same whatever it is.
constexpr int64_t most_shape_elements = 16;

int64_t size_of(double value) { return static_cast<int64_t>(std::min(value, largest_size)); }
int64_t times(int64_t a, int64_t b) { return element_count(Shape{a, b}); }
int64_t tail_size(const Shape& shape, size_t from) {
  return element_count(std::span(shape).subspan(std::min(from, shape.size())));
}
int64_t over(int64_t a, int64_t b) { return a / std::max<int64_t>(b, 1); }

int64_t element_bytes(ElementType type) {
  return traits(type).bits > 0 ? (traits(type).bits + 7) / 8 : 4;
}

void set_image(KernelSpec& spec, const Shape& in, const Shape& out) {
  const auto width = [](const Shape& shape) { return shape.size() > 2 ? shape.back() : 1; };
  spec.batch = out.size() > 1 ? out[0] : 1;
  spec.in_channels = in.size() > 1 ? in[1] : element_count(in);
  spec.out_channels = out.size() > 1 ? out[1] : element_count(out);
  spec.in_width = width(in);
  spec.out_width = width(out);
  spec.in_height = over(tail_size(in, 2), spec.in_width);
  spec.out_height = over(tail_size(out, 2), spec.out_width);
}

// What the rules below work on.
struct Draft {
  const Operation& operation;
  const Operations& all;
  const Node& node;
  Shape in;
  Shape out;
  KernelSpec spec;

  Shape operand(size_t index) const {
    return node.has_input(index) ? all.shape(node.inputs[index]) : Shape{};
  }
  size_t axis(int64_t otherwise) const {
    return in.empty() ? 0 : normalise_axis(node.get<int64_t>("axis", otherwise), in.size());
  }
  int64_t weight_size() const { return infermeter::element_bytes(spec.precision); }

  void set_window(const Shape& window) {
    const auto most = [&](const std::string& key, int64_t least) {
      const auto values = node.get<Shape>(key, {});
      return values.empty() ? least : std::max(least, std::ranges::max(values));
    };
    spec.window_width = window.empty() ? 1 : std::max<int64_t>(window.back(), 1);
    spec.window_height = std::max<int64_t>(over(element_count(window), spec.window_width), 1);
    spec.stride = most("strides", 1);
    spec.dilation = most("dilations", 1);
    spec.pad = node.get<std::string>("auto_pad", "").starts_with("SAME") ? spec.window_width / 2
                                                                         : most("pads", 0);
  }
};

void convolution(Draft& d) {
  const Shape weights = d.operand(d.node.op == "QLinearConv" ? 3 : 1);
  KernelSpec& spec = d.spec;
  d.set_window(weights.size() > 2 ? Shape(weights.begin() + 2, weights.end()) : Shape{});
  spec.groups = std::max<int64_t>(d.node.get<int64_t>("group", 1), 1);
  spec.weight_bytes = element_count(weights) * d.weight_size();
  spec.read_bytes = element_count(d.in) * d.weight_size();
  spec.written_bytes = element_count(d.out) * d.weight_size();
  spec.variant = d.in.size() == 4 ? 0 : rank_of(d.in);
  if (d.node.op == "ConvTranspose" || d.node.op == "ConvInteger") return;
  if (spec.groups > 1) {
    spec.type = spec.groups == spec.in_channels ? "Depthwise" : "GroupedConv";
  } else if (spec.window_height * spec.window_width == 1) {
    spec.type = "Pointwise";
  } else {
    spec.type = spec.in_channels < 8 ? "StemConv" : "Conv";
  }
}

// The rows are the width, so that a product is sized as the 1x1 convolution that it equals.
void set_product(KernelSpec& spec, int64_t stacks, int64_t rows, int64_t depth, int64_t columns) {
  spec.batch = stacks;
  spec.in_height = spec.out_height = 1;
  spec.in_width = spec.out_width = rows;
  spec.in_channels = depth;
  spec.out_channels = columns;
}

void matrix_product(Draft& d) {
  const size_t second = d.node.op == "QLinearMatMul" || d.node.op == "QGemm" ? 3 : 1;
  const Shape weights = d.operand(second);
  if (d.in.empty() || weights.empty()) return;
  const int64_t depth = d.node.get<int64_t>("transA", 0) != 0 ? d.in.front() : d.in.back();
  const int64_t columns = weights.size() > 1 && !d.out.empty() ? d.out.back() : 1;
  const int64_t stacks = over(element_count(weights), times(depth, columns));
  const int64_t rows = over(element_count(d.out), times(columns, stacks));
  set_product(d.spec, std::max<int64_t>(stacks, 1), rows, depth, columns);
  d.spec.flops = times(2 * element_count(d.out), depth);
  const ElementType type = d.all.facts.input(d.node, 0).type;
  d.spec.type = is_integer(type) && traits(type).bits > 8 ? "WideIntegerMatMul" : "MatMul";
  if (d.spec.type != "MatMul") return;
  if (!d.all.constants.contains(d.node.inputs[second]) || weights.size() > 2) return;
  d.spec.type = d.node.op == "MatMulInteger" ? "DynamicDense" : "Dense";
  d.spec.weight_bytes = element_count(weights) * d.weight_size();
}

// Two operands with something to sum over are a matrix product.
void einsum(Draft& d) {
  const auto steps = einsum_steps(d.node, d.all.facts);
  if (!steps || steps->size() != 1 || !steps->front().is_product) return;
  EinsumStep step = steps->front();
  const auto is_weight = [&](size_t i) { return d.all.constants.contains(d.node.inputs.at(i)); };
  if (is_weight(0)) std::swap(step.rows, step.columns);
  set_product(d.spec, size_of(step.stacks), size_of(step.rows), size_of(step.depth),
              size_of(step.columns));
  d.spec.type = step.stacks == 1 && (is_weight(0) || is_weight(1)) ? "Dense" : "MatMul";
}

// It keeps its own type, since no product of floats tells how fast its weights are unpacked.
void packed_product(Draft& d) {
  if (d.in.empty() || d.out.empty()) return;
  set_product(d.spec, 1, over(element_count(d.in), d.in.back()), d.in.back(), d.out.back());
}

void attention(Draft& d) {
  if (d.in.size() < 2 || d.out.empty() || !d.node.domain.empty()) return;
  const int64_t queries = d.in[d.in.size() - 2];
  const int64_t stacks = over(element_count(d.in), times(queries, d.in.back()));
  const Shape second = d.operand(1);
  const int64_t keys = d.node.op == "Attention" && second.size() > 1
                           ? second[second.size() - 2]
                           : over(element_count(second), times(stacks, d.in.back()));
  set_product(d.spec, stacks, queries, d.in.back(), keys);
  d.spec.flops = times(2 * (element_count(d.in) + element_count(d.out)), keys);
  d.spec.variant = std::ssize(d.operation.nodes);
}

// The height is the number of steps, and the groups are the directions.
void recurrent(Draft& d) {
  const Shape state = d.operand(2);
  if (d.in.size() != 3 || state.size() != 3) return;
  const bool has_batch_first = d.node.get<int64_t>("layout", 0) != 0;
  set_product(d.spec, 1, d.in[has_batch_first ? 0 : 1], d.in[2], state[2]);
  d.spec.in_height = d.spec.out_height = d.in[has_batch_first ? 1 : 0];
  d.spec.groups = state[0];
}

void pool(Draft& d) { d.set_window(d.node.get<Shape>("kernel_shape", {})); }

// The window is the reduced size, and the run is the distance between its elements.
void reduction(Draft& d) {
  d.spec.window_width = std::max<int64_t>(over(element_count(d.in), element_count(d.out)), 1);
  d.spec.flops = element_count(d.in);
  Shape axes = d.all.facts.ints(d.node, "axes", 1).value_or(Shape{});
  if (d.node.op.starts_with("Arg")) axes = {d.node.get<int64_t>("axis", 0)};
  size_t last = axes.empty() ? d.in.size() : 0;
  for (const int64_t axis : axes) last = std::max(last, normalise_axis(axis, d.in.size()));
  d.spec.run = tail_size(d.in, last + 1);
}

void along_axis(Draft& d) {
  const bool is_spelt_out = d.operation.op != d.node.op;
  if (d.in.empty()) return;
  // Before opset 13 a Softmax worked on all the axes from its own, which was 1 by default.
  const bool flattens = d.node.op.ends_with("Softmax") && d.all.opset > 0 && d.all.opset < 13;
  const size_t axis = is_spelt_out ? d.in.size() - 1 : d.axis(flattens && d.in.size() > 1 ? 1 : -1);
  const bool takes_rest = flattens || d.operation.op.ends_with("Normalization");
  d.spec.run = takes_rest ? tail_size(d.in, axis) : d.in[axis];
  d.spec.variant = !takes_rest && tail_size(d.in, axis + 1) > 1 ? 1 : 0;
  d.spec.flops = 5 * element_count(d.in);
}

void by_plane(Draft& d) { d.spec.run = tail_size(d.in, 2); }

void transposition(Draft& d) {
  Shape order = d.node.get<Shape>("perm", {});
  if (order.size() != d.in.size()) {
    order.resize(d.in.size());
    std::iota(order.rbegin(), order.rend(), 0);
  }
  // Axes of size 1 drop out, and axes that stay neighbours count as one.
  Shape sizes;
  std::vector<size_t> starts;
  size_t next = SIZE_MAX;
  for (const int64_t source : order) {
    const size_t axis = normalise_axis(source, d.in.size());
    if (d.in[axis] == 1) continue;
    if (axis != next) {
      sizes.push_back(1);
      starts.push_back(axis);
    }
    sizes.back() = times(sizes.back(), d.in[axis]);
    for (next = axis + 1; next < d.in.size() && d.in[next] == 1;) ++next;
  }
  const bool keeps_rows = next == d.in.size();
  d.spec.run = keeps_rows ? sizes.back() : (sizes.empty() ? element_count(d.in) : 1);
  const size_t outer = !starts.empty() && starts[0] == std::ranges::min(starts) ? 1 : 0;
  d.spec.variant =
      std::max<int64_t>(std::ssize(sizes) - (keeps_rows ? 1 : 0) - static_cast<int64_t>(outer), 0);
  if (keeps_rows) sizes.pop_back();
  if (!sizes.empty()) d.spec.window_width = sizes.back();
  if (sizes.size() > 1) d.spec.window_height = sizes[sizes.size() - 2];
}

// It copies stretches that end where the two shapes last differ.
void copy(Draft& d) {
  d.spec.read_bytes = d.spec.written_bytes;
  d.spec.weight_bytes = 0;
  d.spec.groups = std::ssize(d.node.op == "Concat" ? d.node.inputs : d.node.outputs);
  const auto [in_end, out_end] =
      std::mismatch(d.in.rbegin(), d.in.rend(), d.out.rbegin(), d.out.rend());
  const auto same = static_cast<size_t>(out_end - d.out.rbegin());
  d.spec.run = tail_size(d.out, d.out.size() - same);
  d.spec.variant = static_cast<int64_t>(d.out.size() - same);
  const Shape steps =
      d.node.op == "Slice" ? d.all.facts.ints(d.node, "steps", 4).value_or(Shape{}) : Shape{};
  if (std::ranges::any_of(steps, [](int64_t step) { return step != 1; })) {
    d.spec.stride = 2;
  } else if (in_end != d.in.rend() && out_end != d.out.rend() && d.node.op != "Gather") {
    d.spec.run = times(d.spec.run, std::min(*in_end, *out_end));
  }
}

void gather(Draft& d) {
  copy(d);
  d.spec.run = tail_size(d.in, d.axis(0) + 1);
}

void resize(Draft& d) {
  const auto mode = d.node.get<std::string>("mode", "nearest");
  d.spec.type = mode == "nearest" ? "Resize" : (mode == "cubic" ? "CubicResize" : "LinearResize");
  const bool is_whole = d.spec.out_width % std::max<int64_t>(d.spec.in_width, 1) == 0;
  d.spec.stride = is_whole ? over(d.spec.out_width, d.spec.in_width) : 0;
}

void view(Draft& d) {
  d.spec.variant = d.all.results.contains(d.operation.outputs.front()) ? 1 : 0;
}

void elementwise(Draft& d) {
  d.spec.run = d.spec.flops = element_count(d.out);
  if (d.operation.op != d.node.op || d.node.op == "Clip" || d.node.op.starts_with("QLinear"))
    return;
  if (d.node.op == "Gelu" && d.node.get<std::string>("approximate", "") == "tanh") {
    d.spec.type = "FastGelu";
  }
  if (d.node.inputs.size() < 2) return;
  const auto& exponent = d.all.facts.input(d.node, 1).value;
  if (d.node.op == "Pow" && exponent && exponent->size() == 1 && is_numeric(exponent->type) &&
      (value_at(*exponent, 0) == 2 || value_at(*exponent, 0) == 3)) {
    d.spec.type = "Square";
  }
  Shape small = std::min(d.operand(0), d.operand(1), [](const Shape& a, const Shape& b) {
    return element_count(a) < element_count(b);
  });
  const int64_t count = element_count(small);
  d.spec.variant = count == element_count(d.out) ? same_shape : scalar_operand;
  if (count == 1 || d.spec.variant == same_shape || small.size() > d.out.size()) return;
  small.insert(small.begin(), d.out.size() - small.size(), 1);
  const bool is_held = small.back() != d.out.back();
  size_t axis = d.out.size();
  while (axis > 0 && (is_held ? small[axis - 1] == 1 : small[axis - 1] == d.out[axis - 1])) --axis;
  d.spec.run = tail_size(d.out, axis);
  d.spec.variant = is_held ? along_runs : across_runs;
}

// An operator of another domain is taken to use each matrix of weights on every row, and attention
// to set every row against every other.
void guess_flops(Draft& d) {
  if (d.spec.flops > 0 || d.in.empty()) return;
  const auto elements = static_cast<double>(element_count(d.in));
  double flops = 0;
  for (const std::string& input : d.node.inputs) {
    if (!d.all.constants.contains(input) || d.all.shape(input).size() != 2 ||
        d.all.shape(input)[0] != d.in.back())
      continue;
    flops += 2 * elements * static_cast<double>(d.all.shape(input)[1]);
  }
  if (d.node.op.ends_with("Attention") && d.in.size() > 2)
    flops += 4 * elements * static_cast<double>(d.in[1]);
  d.spec.flops = size_of(std::max(flops, 0.0));
}

void control(Draft& d) { d.spec = {"Shape"}; }

using Rule = void (*)(Draft&);

const auto sizing_rules = by_operator<Rule>({
    {"Conv ConvInteger ConvTranspose FusedConv QLinearConv", convolution},
    {"FusedGemm FusedMatMul Gemm MatMul MatMulInteger QGemm QLinearMatMul", matrix_product},
    {"Einsum", einsum},
    {"MatMulBnb4 MatMulNBits", packed_product},
    {"Attention", attention},
    {"GRU LSTM RNN", recurrent},
    {"AveragePool LpPool MaxPool QLinearAveragePool", pool},
    {"ArgMax ArgMin GlobalAveragePool GlobalMaxPool ReduceL1 ReduceL2 ReduceMax ReduceMean "
     "ReduceMin ReduceProd ReduceSum ReduceSumSquare",
     reduction},
    {"LayerNormalization LogSoftmax RMSNormalization Softmax", along_axis},
    {"BatchNormalization GroupNormalization InstanceNormalization", by_plane},
    {"Transpose", transposition},
    {"Concat Expand Pad Slice Split Tile", copy},
    {"Gather", gather},
    {"Resize Upsample", resize},
    {"Dropout Flatten Identity Reshape Squeeze Unsqueeze", view},
    {"If Loop Scan Shape Size", control},
});

// Operators that run the same loop as another.
const auto synonyms = by_operator<std::string>({
    {"Dropout Flatten Identity Squeeze Unsqueeze", "Reshape"},
    {"QLinearAdd Sub Sum", "Add"},
    {"QLinearMul", "Mul"},
    {"Min", "Max"},
    {"Neg", "Abs"},
    {"Cos", "Sin"},
    {"Ceil", "Floor"},
    {"QuickGelu", "Swish"},
    {"And Equal GreaterOrEqual Less LessOrEqual Not Or Xor", "Greater"},
    {"ArgMin", "ArgMax"},
    {"ReduceMin", "ReduceMax"},
    {"ReduceL1 ReduceSumSquare", "ReduceL2"},
    {"QLinearAveragePool", "AveragePool"},
    {"SpaceToDepth", "DepthToSpace"},
});

const auto costly = operator_set(
    "Celu Elu Erf Exp FastGelu Gelu Log Mish Pow Selu Sigmoid Sin Softplus Swish Tanh");

// A key is words between spaces, and a table is text.
std::string type_of(const Operation& operation) {
  const std::string& domain = operation.node->domain;
  const auto synonym = synonyms.find(operation.op);
  if (domain.empty() || domain == "com.microsoft") {
    if (synonym != synonyms.end()) return synonym->second;
    if (domain.empty() || (is_elementwise(*operation.node) && operation.op != "Attention")) {
      return replace_all(printable(operation.op), " ", "_");
    }
  }
  return replace_all(printable(domain + "." + operation.op), " ", "_");
}

}  // namespace

KernelSpec spec_of(const Operation& operation, const Operations& operations) {
  const Node& node = *operation.node;
  const std::string& result = operation.outputs.front();
  Draft d{operation,
          operations,
          node,
          {},
          operations.shape(result),
          {type_of(operation), operation.precision}};
  d.in = d.operand(0);
  const auto bytes = [&](const std::string& value) {
    const ElementType type = operations.facts[value].type;
    const bool is_narrow = operation.precision == Precision::int8 && is_floating(type) &&
                           operation.op != "DequantizeLinear";
    return times(operations.elements(value), is_narrow ? 1 : element_bytes(type));
  };
  const auto add = [](int64_t& sum, int64_t more) {
    sum = size_of(static_cast<double>(sum + more));
  };
  for (const std::string& input : operation.inputs) add(d.spec.read_bytes, bytes(input));
  for (const std::string& output : operation.outputs) add(d.spec.written_bytes, bytes(output));
  for (const std::string& input : node.inputs) {
    if (operations.constants.contains(input)) add(d.spec.weight_bytes, bytes(input));
  }
  const ElementType type = operations.facts[result].type;
  if (operations.facts[result].has_known_shape() && element_count(d.out) <= most_shape_elements &&
      element_count(d.in) <= most_shape_elements &&
      (type == ElementType::int64 || type == ElementType::boolean)) {
    return {"Shape"};
  }
  set_image(d.spec, d.in, d.out);
  d.spec.flops = size_of(count_flops(node, operations.facts).value_or(0));
  if (!node.domain.empty()) guess_flops(d);
  if (!node.domain.empty() && node.domain != "com.microsoft") return d.spec;
  if (const auto rule = sizing_rules.find(operation.op); rule != sizing_rules.end()) {
    rule->second(d);
  } else if (is_elementwise(node)) {
    elementwise(d);
  }
  return d.spec;
}

KernelSpec reorder_spec(const std::string& value, bool to_packed, const Operations& operations) {
  const Shape shape = operations.shape(value);
  const int64_t size = element_bytes(operations.facts[value].type);
  KernelSpec spec{to_packed ? "Pack" : "Unpack", size == 1 ? Precision::int8 : Precision::fp32};
  set_image(spec, shape, shape);
  spec.run = tail_size(shape, 2);
  spec.read_bytes = spec.written_bytes = times(element_count(shape), size);
  return spec;
}

bool is_costly_elementwise(const KernelSpec& spec) { return costly.contains(spec.type); }

}  // namespace infermeter
