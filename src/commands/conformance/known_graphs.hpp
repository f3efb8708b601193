#pragma once

#include <functional>
#include <string>

#include "base/precision.hpp"
#include "graph/core/model.hpp"

namespace infermeter {

/// A small model whose outputs are worked out here, by no runtime. Its values are chosen so that
/// no sum rounds in any order, and so every device must give exactly those outputs.
struct KnownGraph {
  Model model;
  /// The least and the greatest value of each input, in steps of `unit`.
  std::map<std::string, std::pair<int64_t, int64_t>> ranges;
  std::function<TensorMap(const TensorMap& inputs)> outputs;
  Precision precision = Precision::fp32;
  double unit = 1;

  /// Each variant gives other outputs.
  TensorMap inputs(uint64_t variant) const;
  const std::string& name() const { return model.graph.name; }
};

/// A few microseconds of work: `y = relu(x w)`, `next = sum + step`, and `both`, which is `step`
/// and `sum` joined. `next` can feed `sum` as state.
KnownGraph layer_graph();
/// `y = x w` in fp16.
KnownGraph half_graph();
/// An input and an output of each of int32, int64, uint8 and bool.
KnownGraph types_graph();
/// The product of two square matrices of this size. It has fewer nodes than the layer, and small
/// inputs and outputs, so that only its arithmetic can make it the slower.
KnownGraph product_graph(int64_t size);
/// 32 MB of input and almost no arithmetic.
KnownGraph upload_graph();

}  // namespace infermeter
