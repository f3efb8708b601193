#include "graph/core/builder.hpp"

#include <algorithm>
#include <numbers>

#include "base/text.hpp"
#include "graph/core/graph.hpp"

namespace infermeter {
namespace {

ValueInfo declare_batched(std::string name, ElementType type, const Shape& shape) {
  ValueInfo value = declare(std::move(name), type, shape);
  for (Dimension& dim : *value.dims) {
    if (dim.size < 0) dim.name = "batch";
  }
  return value;
}

}  // namespace

GraphBuilder::GraphBuilder(std::string name, uint64_t seed) : random_(seed, name) {
  model_.opsets[""] = 17;
  model_.graph.name = std::move(name);
}

std::string GraphBuilder::input(std::string name, ElementType type, const Shape& shape) {
  model_.graph.inputs.push_back(declare_batched(name, type, shape));
  return name;
}

void GraphBuilder::output(const std::string& value, std::string name, ElementType type,
                          const Shape& shape) {
  for (Node& node : model_.graph.nodes) {
    std::ranges::replace(node.inputs, value, name);
    std::ranges::replace(node.outputs, value, name);
  }
  model_.graph.outputs.push_back(declare_batched(std::move(name), type, shape));
}

std::string GraphBuilder::add(std::string op, std::vector<std::string> inputs,
                              Attributes attributes) {
  std::string name = lower(op) + "_" + std::to_string(model_.graph.nodes.size());
  model_.graph.nodes.push_back(
      {std::move(op), std::move(inputs), {name}, std::move(attributes), name});
  return name;
}

std::string GraphBuilder::add_output() {
  Node& node = model_.graph.nodes.back();
  return node.outputs.emplace_back(node.name + "_" + std::to_string(node.outputs.size()));
}

std::string GraphBuilder::constant(Tensor tensor) {
  std::string name = "weight_" + std::to_string(model_.graph.weights.size());
  model_.graph.weights[name] = std::move(tensor);
  return name;
}

std::string GraphBuilder::scalar(float value) {
  return constant(make_float_tensor({}, {&value, 1}));
}

std::string GraphBuilder::random(Shape shape, double deviation, double mean) {
  const double reach = deviation * std::numbers::sqrt3;
  return constant(make_tensor(ElementType::float32, std::move(shape), [&](int64_t) {
    return random_.uniform(mean - reach, mean + reach);
  }));
}

}  // namespace infermeter
