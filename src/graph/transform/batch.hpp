#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/core/facts.hpp"
#include "graph/transform/batch_graph.hpp"

namespace infermeter {

/// The batch of a model that takes any.
inline constexpr int64_t open_batch = -1;

struct BatchRequest {
  std::map<std::string, size_t> input_axes;  ///< of the inputs that carry the batch
  int64_t own_batch = 1;
  int64_t batch = open_batch;
  std::set<size_t> per_sample;  ///< nodes, by index, that must run once for each sample
  /// Outputs that may be fed back, with the axis on which their input has the batch.
  std::map<std::string, size_t> output_axes{};
};

struct BatchedModel {
  Model model;
  /// Each original value that now carries the batch.
  std::map<std::string, BatchGraph::Value> values;
  /// Outputs whose size depends on the data. The samples' elements are joined in one flat list.
  std::set<std::string> joined_outputs;
  std::vector<size_t> per_sample;  ///< the nodes that run once for each sample
  std::vector<size_t> assumed;     ///< unknown operators, assumed to keep their first axis apart
  int64_t moved_outputs = 0;       ///< those whose samples would not lie on their `output_axes`
  int64_t transposes = 0;  ///< added to move the batch to an axis that an operator leaves free
};

/// Rewrites a model so that one run gives what several runs of the original would. `facts` hold the
/// original's shapes, and all sizes but the batch become fixed at those. The result is unchecked.
/// Throws UnsupportedError, naming the node, where there is no way.
BatchedModel rewrite_batch(const Model& model, const Facts& facts, const BatchRequest& request);

}  // namespace infermeter
