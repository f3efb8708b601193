#pragma once

#include <functional>
#include <span>
#include <vector>

#include "measure/observer.hpp"
#include "measure/runtimes.hpp"
#include "result/record.hpp"

namespace infermeter {

/// Rows, by index, that are measured side by side and finish together: one, or a compared pair.
using RowGroup = std::vector<size_t>;

/// What the scheduler asks of its caller. An exception from `prepare` or `check` fails that row.
struct SchedulerHooks {
  /// Called once, shortly before a row's first worker, while no other worker is resident.
  std::function<Task(size_t row)> prepare;
  /// Called once, with what the row's first worker ran and computed.
  std::function<void(size_t row, const Effective&, const TensorMap& outputs)> check;
  /// Called after a row has gained an observation, finished or failed.
  std::function<void(size_t row)> changed;
  /// If it is set, it is called with each worker that has run its last round, and may fail the row.
  std::function<void(size_t row, Observer&)> observed{};
  /// If it is set, it is called once before `prepare`, up to `most_begun` rows ahead. What it
  /// starts may go on until that row's `prepare` returns, and nothing is timed meanwhile.
  std::function<void(size_t row)> begin{};
  size_t most_begun = 1;
  /// If it is set, a pair goes on until it says so or the pair is out of time, in place of the
  /// usual rule. It is not for a fixed number of calls.
  std::function<bool(const RowGroup& pair)> is_decided{};
  /// If it is set, it is called before the residents' first round and after each, with the
  /// processor that Worker::time_round follows.
  std::function<void(int& cpu)> between_rounds{};
};

/// Measures the groups' unfinished rows, as docs/method.md describes. The limit on memory is shared
/// by all resident workers. Throws only Interrupted and what `changed` and `between_rounds` throw.
void measure_rows(Runtimes& runtimes, std::span<Record> records, std::span<const RowGroup> groups,
                  const Effort& effort, const SchedulerHooks& hooks);

}  // namespace infermeter
