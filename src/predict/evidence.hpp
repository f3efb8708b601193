#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "predict/fusion.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// What a profiled run shows about each node of a model that ran under tagged names.
class Evidence {
 public:
  /// The kernels are in the order of execution. The model must have no subgraphs.
  Evidence(const Graph& tagged, const Operations& operations, std::span<const Kernel> kernels);

  /// What the runtime did, in answer to a question of the planner's.
  bool shows(Asked asked, std::span<const Node* const> nodes) const;
  /// The time of each planned kernel, less `overhead_ms` for each of the runtime's own that went
  /// into it. Nothing for a change of layout that did not happen.
  std::vector<std::optional<double>> times_ms(std::span<const PlannedKernel> planned,
                                              double overhead_ms) const;

 private:
  struct Seen {
    int kernels = 0;
    double ms = 0;
    bool is_plain = false;  ///< of a convolution
    int reorders = 0;       ///< of its inputs
    double reorder_ms = 0;
    double timings = 0;  ///< that `ms` is the sum of
  };
  Seen sum_over(std::span<const Node* const> nodes) const;

  std::unordered_map<const Node*, Seen> seen_;  // null stands for the outputs
};

}  // namespace infermeter
