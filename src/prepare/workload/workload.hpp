#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/scratch.hpp"
#include "inputs/input_plan.hpp"
#include "prepare/workload/checks.hpp"
#include "result/record.hpp"

namespace infermeter {

/// A model at one size, with its inputs and the outputs to expect. Cases that differ only in their
/// runtime's settings share one.
struct Workload {
  std::string model_name;
  Path model_path;
  ScratchFile rewritten;  ///< owns `model_path` when the model was rewritten
  ScratchFile inputs;
  int64_t batch = 1;
  FeedPlan plan;               ///< at that batch
  std::string rewrite_digest;  ///< of all that a rewrite of the batch depended on
  std::vector<InputRecord> fed;
  std::optional<TensorMap> reference;  ///< what the model itself makes of `inputs`
  /// The timed call first, then the user's other samples, and any calls that it took to exercise
  /// the model. Null when no reference runs.
  std::shared_ptr<const Checks> checks;
  /// The model whose choices a row's are held to, on the reference runtime. A ready-made quantised
  /// file has none but its original.
  std::optional<SessionConfig> baseline;
  std::string unchecked;   ///< why there is no reference, or no checks
  bool is_random = false;  ///< whether no two runs are meant to agree
  std::vector<std::string> changes;
  Warnings warnings;
  std::string advice;  ///< for a case that fails, when the reference failed on these inputs too
};

/// The timed call, and then the rest of the user's samples beside its other inputs.
CallGroup timed_calls(const Workload& work);

std::vector<InputRecord> record_inputs(const FeedPlan& plan);

/// An input whose rank is unknown has only open sizes.
Dimension declared_axis(const Model& model, const InputPlan& input, size_t axis);
/// Whether neither the model nor the user has fixed that size.
bool is_left_open(const Model& model, const InputPlan& input, size_t axis,
                  const InputOptions& options);

}  // namespace infermeter
