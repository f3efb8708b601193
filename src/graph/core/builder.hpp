#pragma once

#include <memory>
#include <string>

#include "base/random.hpp"
#include "graph/core/editing.hpp"

namespace infermeter {

/// Builds a model (opset 17) node by node. Values go by their names.
class GraphBuilder : public Appender {
 public:
  explicit GraphBuilder(const std::string& name, uint64_t seed = 0);

  /// In both, a negative size is the open dimension `batch`.
  std::string input(std::string name, ElementType type, const Shape& shape);
  void output(const std::string& value, std::string name, ElementType type, const Shape& shape);

  /// Gives the last node one more output.
  std::string add_output();
  /// Seeded float32 weights, uniform about `mean` with the given standard deviation.
  std::string random(Shape shape, double deviation, double mean = 0);

  /// From now on `random` makes hollow tensors, for a model that is only analysed.
  void leave_weights_hollow() { is_hollow_ = true; }

  Model finish() { return std::move(*model_); }

 private:
  GraphBuilder(std::unique_ptr<Model> model, uint64_t seed);

  std::unique_ptr<Model> model_;  // it keeps its address when the builder is moved
  Random random_;
  bool is_hollow_ = false;
};

}  // namespace infermeter
