#pragma once

#include <string>
#include <vector>

#include "base/random.hpp"
#include "graph/core/model.hpp"

namespace infermeter {

/// Builds a model (opset 17) node by node. Values go by their names.
class GraphBuilder {
 public:
  explicit GraphBuilder(std::string name, uint64_t seed = 0);

  /// In both, a negative size is the open dimension `batch`.
  std::string input(std::string name, ElementType type, const Shape& shape);
  void output(const std::string& value, std::string name, ElementType type, const Shape& shape);

  /// Adds a node with one output.
  std::string add(std::string op, std::vector<std::string> inputs, Attributes attributes = {});
  /// Gives the last node one more output.
  std::string add_output();
  std::string constant(Tensor tensor);
  std::string scalar(float value);
  std::string ints(const std::vector<int64_t>& values) { return constant(make_int_list(values)); }
  /// Seeded float32 weights, uniform about `mean` with the given standard deviation.
  std::string random(Shape shape, double deviation, double mean = 0);

  Model finish() { return std::move(model_); }

 private:
  Model model_;
  Random random_;
};

}  // namespace infermeter
