#include "commands/conformance/known_graphs.hpp"

#include <algorithm>
#include <limits>

#include "graph/core/builder.hpp"
#include "graph/core/graph.hpp"

namespace infermeter {
namespace {

constexpr auto float32 = ElementType::float32;
constexpr int64_t layer_size = 64;

Tensor layer_weights(ElementType type) {
  Random random(0, "weights");
  return make_tensor(type, {layer_size, layer_size},
                     [&](int64_t) { return static_cast<double>(random.integer(-1, 1)); });
}

Tensor multiply(const Tensor& x, const Tensor& weights) {
  return make_tensor(x.type, x.shape, [&](int64_t at) {
    const int64_t column = at % layer_size;
    double sum = 0;
    for (int64_t k = 0; k < layer_size; ++k)
      sum += value_at(x, at - column + k) * value_at(weights, k * layer_size + column);
    return sum;
  });
}

Tensor map_values(const Tensor& tensor, const std::function<double(double)>& change) {
  return make_tensor(tensor.type, tensor.shape,
                     [&](int64_t at) { return change(value_at(tensor, at)); });
}

// With m[i][j] = a[i] + b[j], the sum over k of m[i][k] m[k][j] comes apart into three sums that
// hold neither i nor j.
Tensor row_maxima_of_square(const Tensor& a, const Tensor& b) {
  const int64_t size = a.size();
  double sum_a = 0;
  double sum_b = 0;
  double sum_ab = 0;
  std::set<double> b_values;
  for (int64_t k = 0; k < size; ++k) {
    sum_a += value_at(a, k);
    sum_b += value_at(b, k);
    sum_ab += value_at(a, k) * value_at(b, k);
    b_values.insert(value_at(b, k));
  }
  return map_values(a, [&](double a_i) {
    double most = std::numeric_limits<double>::lowest();
    for (const double b_j : b_values) {
      most = std::max(most,
                      a_i * sum_a + static_cast<double>(size) * a_i * b_j + sum_ab + b_j * sum_b);
    }
    return most;
  });
}

}  // namespace

TensorMap KnownGraph::inputs(uint64_t variant) const {
  Random random(variant);
  TensorMap tensors;
  for (const ValueInfo& input : model.graph.inputs) {
    const auto [least, most] = ranges.at(input.name);
    const auto draw = [&](int64_t) {
      return unit * static_cast<double>(random.integer(least, most));
    };
    tensors[input.name] = make_tensor(input.type, declared_shape(input), draw);
  }
  return tensors;
}

KnownGraph layer_graph() {
  const Shape square = {layer_size, layer_size};
  const Tensor weights = layer_weights(float32);
  GraphBuilder b("layer");
  const std::string product = b.add("MatMul", {b.input("x", float32, square), b.constant(weights)});
  b.output(b.add("Relu", {product}), "y", float32, square);
  const std::string step = b.input("step", float32, {2});
  const std::string sum = b.input("sum", float32, {2});
  b.output(b.add("Add", {sum, step}), "next", float32, {2});
  b.output(b.add("Concat", {step, sum}, {{"axis", int64_t{0}}}), "both", float32, {4});
  const auto outputs = [=](const TensorMap& given) -> TensorMap {
    const std::vector<Tensor> parts = {given.at("step"), given.at("sum")};
    const auto added = [&](int64_t at) { return value_at(parts[0], at) + value_at(parts[1], at); };
    const auto relu = [](double value) { return std::max(value, 0.0); };
    return {{"y", map_values(multiply(given.at("x"), weights), relu)},
            {"next", make_tensor(float32, {2}, added)},
            {"both", concatenate(parts, 0)}};
  };
  return {b.finish(), {{"x", {-3, 3}}, {"step", {1, 9}}, {"sum", {10, 99}}}, outputs};
}

KnownGraph half_graph() {
  constexpr auto float16 = ElementType::float16;
  const Shape square = {layer_size, layer_size};
  const Tensor weights = layer_weights(float16);
  GraphBuilder b("half");
  b.output(b.add("MatMul", {b.input("x", float16, square), b.constant(weights)}), "y", float16,
           square);
  const auto outputs = [=](const TensorMap& given) -> TensorMap {
    return {{"y", multiply(given.at("x"), weights)}};
  };
  // Quarters up to 7 give sums of 11 bits at most, which fp16 holds and bf16 does not.
  return {b.finish(), {{"x", {-28, 28}}}, outputs, Precision::fp16, 0.25};
}

KnownGraph types_graph() {
  using enum ElementType;
  const Shape shape = {16};
  GraphBuilder b("types");
  const std::string counts = b.input("counts", int32, shape);
  b.output(b.add("Add", {counts, counts}), "counts_out", int32, shape);
  const std::map<std::string, ElementType> copied = {
      {"ids", int64}, {"pixels", uint8}, {"mask", boolean}};
  for (const auto& [name, type] : copied)
    b.output(b.add("Identity", {b.input(name, type, shape)}), name + "_out", type, shape);
  const auto outputs = [=](const TensorMap& given) {
    TensorMap tensors = {
        {"counts_out", map_values(given.at("counts"), [](double count) { return 2 * count; })}};
    for (const auto& [name, type] : copied) tensors[name + "_out"] = given.at(name);
    return tensors;
  };
  // OpenVINO narrows int64 to 32 bits, so the ids stay within those.
  const std::pair wide(-100'000, 100'000);
  return {b.finish(),
          {{"counts", wide}, {"ids", wide}, {"pixels", {0, 255}}, {"mask", {0, 1}}},
          outputs};
}

KnownGraph product_graph(int64_t size) {
  GraphBuilder b("product_" + std::to_string(size));
  const std::string matrix =
      b.add("Add", {b.input("a", float32, {size, 1}), b.input("b", float32, {1, size})});
  // A compiler could move a sum in front of the product and save the work, but not a maximum.
  b.output(b.add("ReduceMax", {b.add("MatMul", {matrix, matrix})},
                 {{"axes", std::vector<int64_t>{1}}, {"keepdims", int64_t{1}}}),
           "y", float32, {size, 1});
  const auto outputs = [](const TensorMap& given) -> TensorMap {
    return {{"y", row_maxima_of_square(given.at("a"), given.at("b"))}};
  };
  return {b.finish(), {{"a", {-8, 8}}, {"b", {-8, 8}}}, outputs};
}

KnownGraph upload_graph() {
  constexpr int64_t rows = 2048;
  constexpr int64_t columns = 4096;
  GraphBuilder b("upload");
  const std::string last_row = b.add("Slice", {b.input("x", float32, {rows, columns}),
                                               b.ints({rows - 1}), b.ints({rows}), b.ints({0})});
  b.output(b.add("Neg", {last_row}), "y", float32, {1, columns});
  const auto outputs = [](const TensorMap& given) -> TensorMap {
    return {{"y", map_values(take(given.at("x"), 0, Shape{rows - 1}), std::negate())}};
  };
  return {b.finish(), {{"x", {1, 1000}}}, outputs};
}

}  // namespace infermeter
