#include "stand_ins/tensorrt/plan.hpp"

#include <algorithm>
#include <functional>

#include "base/json.hpp"

namespace infermeter::stand_in {
namespace {

constexpr std::string_view plan_mark = "stand-in ";

using Operands = std::vector<Tensor>;
using Operator = std::function<Tensor(const Node&, const Operands&)>;

// The second operand may lack the first's leading axes.
Operator elementwise(double (*combine)(double, double)) {
  return [combine](const Node& /*node*/, const Operands& in) {
    return make_tensor(in[0].type, in[0].shape, [&](int64_t i) {
      return combine(value_at(in[0], i), value_at(in.back(), i % in.back().size()));
    });
  };
}

Tensor cast(const Node& node, const Operands& in) {
  return make_tensor(static_cast<ElementType>(node.get<int64_t>("to", 0)), in[0].shape,
                     [&](int64_t i) { return value_at(in[0], i); });
}

Tensor multiply_matrices(const Node& /*node*/, const Operands& in) {
  const int64_t depth = in[1].shape.at(0);
  const int64_t width = in[1].shape.at(1);
  return make_tensor(in[0].type, {in[0].shape.at(0), width}, [&](int64_t i) {
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      sum += value_at(in[0], i / width * depth + k) * value_at(in[1], k * width + i % width);
    }
    return sum;
  });
}

// Of a matrix.
Tensor find_nonzero(const Node& /*node*/, const Operands& in) {
  std::vector<int64_t> places;
  std::vector<int64_t> columns;
  for (int64_t i = 0; i < in[0].size(); ++i) {
    if (value_at(in[0], i) == 0) continue;
    places.push_back(i / in[0].shape.at(1));
    columns.push_back(i % in[0].shape.at(1));
  }
  places.insert(places.end(), columns.begin(), columns.end());
  return make_int_tensor(ElementType::int64, {2, std::ssize(columns)}, places);
}

const std::map<std::string, Operator> operators = {
    {"Add", elementwise([](double a, double b) { return a + b; })},
    {"Cast", cast},
    {"MatMul", multiply_matrices},
    {"Mul", elementwise([](double a, double b) { return a * b; })},
    {"NonZero", find_nonzero},
    {"Relu", elementwise([](double a, double /*itself*/) { return std::max(a, 0.0); })},
};

}  // namespace

std::string serialise(const Plan& plan) {
  const Json head = {{"name", plan.name}, {"profiles", plan.profiles}};
  return std::string(plan_mark) + head.dump() + "\n" + std::string(plan.onnx.view());
}

std::optional<Plan> deserialise(std::string_view bytes) {
  const size_t end = bytes.find('\n');
  if (!bytes.starts_with(plan_mark) || end == std::string_view::npos) return std::nullopt;
  const Json head = Json::parse(bytes.substr(plan_mark.size(), end - plan_mark.size()));
  return Plan{head["name"], head["profiles"], Blob(std::string(bytes.substr(end + 1)))};
}

bool can_compute(const Node& node) { return operators.contains(node.op); }

TensorMap compute_values(const Model& model, TensorMap values) {
  values.insert(model.graph.weights.begin(), model.graph.weights.end());
  for (const Node& node : model.graph.nodes) {
    Operands operands;
    for (const std::string& input : node.inputs) operands.push_back(values.at(input));
    values[node.outputs[0]] = operators.at(node.op)(node, operands);
  }
  return values;
}

}  // namespace infermeter::stand_in
