#pragma once

#include <functional>

#include "base/step_file.hpp"
#include "base/value_summary.hpp"
#include "measure/runtimes.hpp"

namespace infermeter {

/// The inputs of consecutive calls.
struct Feed {
  int64_t calls = 0;
  std::function<TensorMap(int64_t call)> inputs;
  /// From the second call on, these inputs take the outputs of the call before.
  StateLinks state;
  /// Where it is given, it stands in for `inputs`. It is called on another thread, so that it reads
  /// while the worker runs.
  std::function<void(int64_t first, int64_t count, StepWriter& steps)> write{};
};

using TakeOutputs = std::function<void(int64_t call, const TensorMap& outputs)>;

// These load the model in a fresh worker and pass it the calls a few at a time, so memory does not
// grow with their number. They throw CaseFailure.

void run_feed(Runtimes& runtimes, const SessionConfig& config, const Feed& feed,
              const TakeOutputs& take);
/// The same without the `unread` outputs, and without copies: the tensors' bytes last only until
/// `take` returns.
void view_feed(Runtimes& runtimes, const SessionConfig& config, const Feed& feed,
               const std::vector<std::string>& unread, const TakeOutputs& take);

/// What the inputs and the outputs held over all the calls. See ValueSummary::add.
ValueSummaries summarise_feed(Runtimes& runtimes, const SessionConfig& config, const Feed& feed,
                              bool with_counts);

}  // namespace infermeter
