#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/input_plan.hpp"
#include "jobs/lab.hpp"
#include "jobs/subject.hpp"

namespace infermeter {

/// A model at one size, with its inputs and the outputs to expect. Cases that differ only in their
/// runtime's settings share one.
struct Workload {
  Path model_path;
  ScratchFile inputs;
  int64_t batch = 1;
  std::vector<InputRecord> fed;
  std::optional<TensorMap> reference;
  std::vector<std::string> changes;
  std::vector<std::string> warnings;
};

/// Throws UnsupportedError or RunError when the model cannot be run at this batch.
Workload make_workload(Lab& lab, Subject& subject, const FeedPlan& own_plan, int64_t batch,
                       uint64_t seed);

}  // namespace infermeter
