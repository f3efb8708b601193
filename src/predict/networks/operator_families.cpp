// Networks of the light operators that blocks seldom hold. Each step follows a small product, so
// that it meets its input as it would in a model, and is not folded into its neighbours.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "predict/networks/networks.hpp"

namespace infermeter {
namespace {

int64_t any_axis(Net& net, const Value& x) { return net.integer(1, rank_of(x.shape) - 1); }

Value broadcast_operand(Net& net, const Value& x) {
  Shape shape = x.shape;
  const int64_t style = net.integer(0, 3);
  if (style == 0) return net.input(shape);
  const int64_t kept = style == 1 ? 1 : rank_of(shape) - 1;
  for (int64_t axis = 0; axis < rank_of(shape); ++axis) {
    if ((axis == kept) == (style == 3)) shape[axis] = 1;
  }
  return net.chance(0.5) ? net.input(shape) : Value{net.weight(shape), shape};
}

Value arithmetic(Net& net, const Value& x) {
  const int64_t kind = net.integer(0, 9);
  if (kind < 3) {
    return net.unary(
        net.pick_word("Abs Elu Erf Exp Floor HardSigmoid HardSwish LeakyRelu Relu Round Selu "
                      "Sigmoid Sign Sin Softplus Softsign Tanh"),
        x);
  }
  if (kind == 3) {
    const Value positive = net.unary("Sigmoid", x);
    if (net.chance(0.3))
      return net.binary("Pow", positive, net.scalar(net.chance(0.5) ? 2 : 0.75F));
    return net.unary(net.pick_word("Log Reciprocal Sqrt"), positive);
  }
  if (kind == 4) {
    // A mask is either noise or, like most real ones, all of a piece.
    const Value mask = net.binary("Greater", x, net.scalar(net.chance(0.3) ? 0 : -100));
    if (net.chance(0.3)) return net.unary("Cast", mask, {{"to", int64_t{1}}});
    return net.add("Where", {mask.name, x.name, net.scalar(-1)}, x.shape);
  }
  if (kind == 5) return net.activation(x, net.pick_word("FastGelu Gelu Mish PRelu Relu6 Swish"));
  const std::string op = net.pick_word("Add Add Sub Mul Mul Div Max");
  if (kind == 6) return net.binary(op, x, net.scalar(1.5F));
  return op == "Div" ? net.binary(op, x, net.unary("Sigmoid", broadcast_operand(net, x)).name)
                     : net.binary(op, x, broadcast_operand(net, x).name);
}

Value statistics(Net& net, const Value& x) {
  const int64_t axis = net.chance(0.5) ? rank_of(x.shape) - 1 : any_axis(net, x);
  const int64_t kind = net.integer(0, 9);
  if (kind < 3) return net.unary(net.pick_word("Softmax Softmax LogSoftmax"), x, {{"axis", axis}});
  if (kind == 3) return net.layer_norm(x);
  if (kind == 4) return net.batch_norm(x);
  if (kind == 5 && x.shape.size() == 4) {
    return net.chance(0.5) ? net.unary("LRN", x, {{"size", int64_t{5}}})
                           : net.add("GlobalMaxPool", {x.name}, {x.shape[0], x.shape[1], 1, 1});
  }
  if (kind == 6) {
    Shape shape = x.shape;
    shape[axis] = 1;
    return net.unary("Cast", net.add("ArgMax", {x.name}, shape, {{"axis", axis}}),
                     {{"to", int64_t{1}}});
  }
  return net.reduce(net.pick_word("ReduceMean ReduceMean ReduceSum ReduceMax ReduceL2"), x, {axis});
}

Value movement(Net& net, const Value& x) {
  const int64_t axis = any_axis(net, x);
  const int64_t length = x.shape[axis];
  Shape shape = x.shape;
  const int64_t kind = net.integer(0, 9);
  if (kind == 0) return net.slice(x, axis, 0, length, 2);
  if (kind == 1) return net.slice(x, axis, length / 4, length);
  if (kind == 2) return net.concat({x, net.input(shape)}, axis);
  if (kind == 3) {
    Shape pads(2 * shape.size());
    pads[shape.size() - 1] = pads.back() = 1;
    pads[shape.size() - 2] = pads[pads.size() - 2] = 1;
    for (int64_t& size : std::span(shape).last(2)) size += 2;
    return net.add("Pad", {x.name, net.ints(pads)}, shape,
                   {{"mode", net.pick_word("constant constant reflect")}});
  }
  if (kind == 4) {
    shape[axis] = net.integer(1, length);
    Shape indices(shape[axis]);
    for (int64_t& index : indices) index = net.integer(0, length - 1);
    return net.add("Gather", {x.name, net.ints(indices)}, shape, {{"axis", axis}});
  }
  if (kind == 5) {
    const Value thin = net.slice(x, axis, 0, 1);
    if (net.chance(0.6)) return net.add("Expand", {thin.name, net.ints(shape)}, shape);
    Shape repeats(shape.size(), 1);
    repeats[axis] = length;
    return net.add("Tile", {thin.name, net.ints(repeats)}, shape);
  }
  if (kind == 6 && length % 2 == 0) {
    const std::vector<Value> halves = net.split(x, axis, 2);
    return net.binary("Mul", halves[0], halves[1].name);
  }
  Shape order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t swaps = net.pick({1, 1, 3}); swaps > 0; --swaps) {
    const int64_t first = net.integer(1, rank_of(shape) - 2);
    std::swap(order[first], order[first + 1]);
  }
  return net.transpose(x, order);
}

template <Value (*step)(Net&, const Value&)>
void build(Net& net, const Brief& brief) {
  constexpr int most_steps = 16;
  for (int count = 0; count < most_steps && net.rough_ms() < brief.rough_ms; ++count) {
    const double elements = net.spread(2e3, 1e6) / static_cast<double>(brief.batch);
    const int64_t channels = net.channels(net.spread(8, 512));
    const double places = std::max(elements / static_cast<double>(channels), 4.0);
    const auto side = static_cast<int64_t>(std::sqrt(places));
    Value x = net.chance(0.5) ? net.conv(net.input({brief.batch, 8, side, side}), {channels})
                              : net.dense(net.input({brief.batch, side * side, 8}), channels);
    x = step(net, x);
    net.output(net.chance(0.3) && x.shape.size() == 4 ? net.conv(x, {8}) : x);
  }
}

}  // namespace

std::vector<NetworkFamily> operator_families() {
  return {
      {"arithmetic", 1.5, build<arithmetic>},
      {"statistics", 1, build<statistics>},
      {"movement", 1, build<movement>},
  };
}

}  // namespace infermeter
