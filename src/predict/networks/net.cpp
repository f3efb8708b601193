#include "predict/networks/net.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/fold.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {
namespace {

constexpr double flops_per_ms = 6e7;
constexpr double elements_per_ms = 2e6;

double deviation_for(const Shape& shape) {
  const auto size = static_cast<double>(element_count(shape));
  if (shape.size() < 2) return 0.1;
  return 1 / std::sqrt(shape.size() == 2 ? std::sqrt(size) : size / static_cast<double>(shape[0]));
}

}  // namespace

Net::Net(uint64_t seed)
    : graph_("generated", seed),
      random_(seed, "structure"),
      rounding_(pick({1, 2, 2, 4, 4, 8, 8, 8, 8, 8, 8, 16, 16, 16, 32, 32, 64})),
      keeps_batch_norm_(chance(0.2)),
      spells_out_(chance(0.3)) {}

double Net::spread(double low, double high) {
  return std::exp(random_.uniform(std::log(low), std::log(high)));
}

int64_t Net::size_between(double low, double high) { return std::llround(spread(low, high)); }

int64_t Net::pick(std::initializer_list<int64_t> options) {
  return options.begin()[integer(0, std::ssize(options) - 1)];
}

std::string Net::pick_word(std::string_view options) {
  const std::vector<std::string> words = infermeter::split(options, " ");
  return words[integer(0, std::ssize(words) - 1)];
}

int64_t Net::channels(double count) {
  int64_t step = rounding_;
  while (step > 8 && static_cast<double>(step) > count) step /= 2;
  if (rounding_ == 64 && count > 48) return int64_t{1} << std::lround(std::log2(count));
  return std::max<int64_t>(std::llround(count / static_cast<double>(step)), 1) * step;
}

void Net::spend(double flops) { rough_ms_ += flops / flops_per_ms; }

Value Net::input(const Shape& shape, ElementType type) {
  return {graph_.input("in" + std::to_string(values_named_++) + "x", type, shape), shape};
}

void Net::output(const Value& value, ElementType type) {
  graph_.output(value.name, "out" + std::to_string(values_named_++) + "x", type, value.shape);
}

Value Net::add(const std::string& op, std::vector<std::string> inputs, Shape result,
               Attributes attributes) {
  if (op != "Reshape") rough_ms_ += static_cast<double>(element_count(result)) / elements_per_ms;
  return {graph_.add(op, std::move(inputs), std::move(attributes)), std::move(result)};
}

std::vector<Value> Net::split(const Value& x, int64_t axis, int64_t parts) {
  Shape shape = x.shape;
  shape[axis] /= parts;
  std::vector<Value> pieces;
  pieces.reserve(parts);
  if (spells_out_ || chance(0.3)) {
    for (int64_t i = 0; i < parts; ++i) {
      pieces.push_back(slice(x, axis, i * shape[axis], (i + 1) * shape[axis]));
    }
    return pieces;
  }
  const std::string sizes = ints(Shape(parts, shape[axis]));
  pieces.push_back(add("Split", {x.name, sizes}, shape, {{"axis", axis}}));
  for (int64_t i = 1; i < parts; ++i) pieces.push_back({graph_.add_output(), shape});
  return pieces;
}

std::string Net::weight(const Shape& shape) {
  // Most of a large weight's cost is that of writing and loading it.
  rough_ms_ += static_cast<double>(element_count(shape)) / elements_per_ms;
  return element_count(shape) > max_folded_elements
             ? graph_.constant(hollow_tensor(ElementType::float32, shape))
             : graph_.random(shape, deviation_for(shape));
}

Value Net::unary(const std::string& op, const Value& x, Attributes attributes) {
  return add(op, {x.name}, x.shape, std::move(attributes));
}

Value Net::binary(const std::string& op, const Value& x, const std::string& other) {
  return add(op, {x.name, other}, x.shape);
}

Value Net::reshape(const Value& x, const Shape& shape) {
  return add("Reshape", {x.name, ints(shape)}, shape);
}

Value Net::transpose(const Value& x, const Shape& order) {
  Shape shape(order.size());
  std::ranges::transform(order, shape.begin(), [&](int64_t axis) { return x.shape[axis]; });
  return add("Transpose", {x.name}, shape, {{"perm", order}});
}

Value Net::concat(const std::vector<Value>& parts, int64_t axis) {
  Shape shape = parts.front().shape;
  shape[axis] = 0;
  std::vector<std::string> names;
  names.reserve(parts.size());
  for (const Value& part : parts) {
    shape[axis] += part.shape[axis];
    names.push_back(part.name);
  }
  return add("Concat", names, shape, {{"axis", axis}});
}

Value Net::slice(const Value& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  Shape shape = x.shape;
  shape[axis] = (end - start + step - 1) / step;
  return add("Slice", {x.name, ints({start}), ints({end}), ints({axis}), ints({step})}, shape);
}

Value Net::reduce(const std::string& op, const Value& x, const Shape& axes, bool keeps_rank) {
  Shape shape;
  for (int64_t axis = 0; axis < rank_of(x.shape); ++axis) {
    const bool is_reduced = std::ranges::count(axes, axis) + has(axes, axis - rank_of(x.shape));
    if (!is_reduced || keeps_rank) shape.push_back(is_reduced ? 1 : x.shape[axis]);
  }
  const std::pair<std::string, Attribute> keep = {"keepdims", int64_t{keeps_rank ? 1 : 0}};
  return op == "ReduceSum" ? add(op, {x.name, ints(axes)}, shape, {keep})
                           : add(op, {x.name}, shape, {keep, {"axes", axes}});
}

Value Net::conv(const Value& x, const Filter& filter) {
  const size_t rank = x.shape.size() - 2;
  Shape window(rank, filter.size);
  if (filter.width > 0) window.back() = filter.width;
  Shape shape = {x.shape[0], filter.channels};
  Shape pads(2 * rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t reach = (window[axis] - 1) * filter.dilation;
    const bool is_padded = filter.is_padded || x.shape[axis + 2] <= reach;
    pads[axis] = is_padded ? reach / 2 : 0;
    pads[axis + rank] = is_padded ? reach - reach / 2 : 0;
    shape.push_back((x.shape[axis + 2] - (is_padded ? 0 : reach) - 1) / filter.stride + 1);
  }
  Shape weights = {filter.channels, x.shape[1] / filter.groups};
  weights.insert(weights.end(), window.begin(), window.end());
  spend(2.0 *
        static_cast<double>(element_count(shape) * element_count(std::span(weights).subspan(1))));
  std::vector<std::string> inputs = {x.name, weight(weights)};
  const bool is_normalised = keeps_batch_norm_ && chance(0.8);
  if (!is_normalised && chance(0.95)) inputs.push_back(weight({filter.channels}));
  const Value y = add("Conv", inputs, shape,
                      {{"kernel_shape", window},
                       {"strides", Shape(rank, filter.stride)},
                       {"dilations", Shape(rank, filter.dilation)},
                       {"pads", pads},
                       {"group", filter.groups}});
  return is_normalised ? batch_norm(y) : y;
}

Value Net::pool(const std::string& op, const Value& x, int64_t size, int64_t stride,
                bool is_padded) {
  const size_t rank = x.shape.size() - 2;
  const bool is_small = *std::min_element(x.shape.begin() + 2, x.shape.end()) < size;
  const int64_t pad = is_padded || is_small ? size / 2 : 0;
  Shape shape = x.shape;
  for (int64_t& length : std::span(shape).subspan(2))
    length = (length + 2 * pad - size) / stride + 1;
  Attributes attributes = {{"kernel_shape", Shape(rank, size)},
                           {"strides", Shape(rank, stride)},
                           {"pads", Shape(2 * rank, pad)}};
  if (op == "AveragePool") attributes["count_include_pad"] = integer(0, 1);
  return add(op, {x.name}, shape, attributes);
}

Value Net::dense(const Value& x, int64_t width) {
  Shape shape = x.shape;
  shape.back() = width;
  spend(2.0 * static_cast<double>(x.size() * width));
  if (shape.size() == 2 && !spells_out_) {
    return add("Gemm", {x.name, weight({width, x.shape[1]}), weight({width})}, shape,
               {{"transB", int64_t{1}}});
  }
  const Value product = add("MatMul", {x.name, weight({x.shape.back(), width})}, shape);
  return chance(0.9) ? add("Add", {weight({width}), product.name}, shape) : product;
}

Value Net::matmul(const Value& a, const Value& b) {
  Shape shape = a.shape;
  shape.back() = b.shape.back();
  spend(2.0 * static_cast<double>(a.size() * shape.back()));
  return add("MatMul", {a.name, b.name}, shape);
}

Value Net::batch_norm(const Value& x) {
  const Shape each = {x.shape[1]};
  return add("BatchNormalization",
             {x.name, near_one(each), weight(each), weight(each), near_one(each)}, x.shape);
}

Value Net::layer_norm(const Value& x) {
  const Shape each = {x.shape.back()};
  if (!spells_out_) {
    return add("LayerNormalization", {x.name, near_one(each), weight(each)}, x.shape,
               {{"axis", int64_t{-1}}});
  }
  const bool centres = chance(0.7);
  const Value centred = centres ? binary("Sub", x, reduce("ReduceMean", x, {-1}).name) : x;
  const Value variance = reduce("ReduceMean", binary("Pow", centred, scalar(2)), {-1});
  const Value deviation = unary("Sqrt", binary("Add", variance, scalar(1e-5F)));
  const Value normalised = binary("Div", centred, deviation.name);
  const Value scaled = binary("Mul", normalised, near_one(each));
  return centres ? binary("Add", scaled, weight(each)) : scaled;
}

Value Net::activation(const Value& x, const std::string& kind) {
  const auto with = [&](const std::string& op, const Value& value, float number) {
    return binary(op, value, scalar(number));
  };
  const auto gated = [&](const Value& gate) { return binary("Mul", x, gate.name); };
  const auto clip = [&](const Value& value) {
    return add("Clip", {value.name, scalar(0), scalar(6)}, x.shape);
  };
  if (kind == "Relu6") return clip(x);
  if (kind == "Swish") return gated(unary("Sigmoid", x));
  if (kind == "Mish") return gated(unary("Tanh", unary("Softplus", x)));
  if (kind == "HardSigmoid") return unary(kind, x, {{"alpha", 1.0F / 6}});
  if (kind == "HardSwish" && spells_out_) {
    return chance(0.5) ? gated(activation(x, "HardSigmoid"))
                       : with("Div", gated(clip(with("Add", x, 3))), 6);
  }
  if (kind == "Gelu") {
    const Value curve = unary("Erf", with("Div", x, std::numbers::sqrt2_v<float>));
    return with("Mul", gated(with("Add", curve, 1)), 0.5F);
  }
  if (kind == "FastGelu") {
    const Value half = with("Mul", x, 0.5F);
    const Value inner = binary("Add", x, with("Mul", with("Pow", x, 3), 0.044715F).name);
    return binary("Mul", half, with("Add", unary("Tanh", with("Mul", inner, 0.7978846F)), 1).name);
  }
  if (kind == "PRelu") {
    Shape slopes(x.shape.size() - 1, 1);
    slopes[0] = x.shape[1];
    return binary(kind, x, weight(slopes));
  }
  return unary(kind, x);
}

void fill_weights(Model& model, uint64_t seed) {
  // A stretch is repeated, since drawing every number would take longer than timing the network.
  constexpr size_t stretch = 4099;
  Random random(seed, "weights");
  for (auto& [name, tensor] : model.graph.weights) {
    if (!is_hollow(tensor)) continue;
    const double reach =
        is_floating(tensor.type) ? std::numbers::sqrt3 * deviation_for(tensor.shape) : 60;
    const Tensor first =
        make_tensor(tensor.type, {stretch}, [&](int64_t) { return random.uniform(-reach, reach); });
    std::string bytes;
    bytes.reserve(tensor.bytes.size());
    while (bytes.size() < tensor.bytes.size()) {
      bytes += first.bytes.view().substr(0, tensor.bytes.size() - bytes.size());
    }
    tensor.bytes = Blob(std::move(bytes));
  }
}

}  // namespace infermeter
