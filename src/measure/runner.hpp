#pragma once

#include <functional>

#include "base/value_summary.hpp"
#include "measure/runtimes.hpp"

namespace infermeter {

/// The inputs of consecutive calls.
struct Feed {
  int64_t calls = 0;
  std::function<TensorMap(int64_t call)> inputs;
  /// From the second call on, these inputs take the outputs of the call before.
  StateLinks state;
};

// Both load the model in a fresh worker and pass it the calls a few at a time, so memory does not
// grow with their number. They throw CaseFailure.

void run_feed(Runtimes& runtimes, const SessionConfig& config, const Feed& feed,
              const std::function<void(int64_t call, const TensorMap& outputs)>& take);

/// What the inputs and the outputs held over all the calls. See ValueSummary::add.
ValueSummaries summarise_feed(Runtimes& runtimes, const SessionConfig& config, const Feed& feed,
                              bool with_counts);

}  // namespace infermeter
