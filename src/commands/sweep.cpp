#include "commands/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.hpp"
#include "measure/quality.hpp"
#include "measure/rate_search.hpp"
#include "result/latency_gate.hpp"
#include "result/ranking.hpp"
#include "result/warning_kinds.hpp"
#include "runtime/machine.hpp"

namespace infermeter {

void Sweep::run(const std::function<void()>& changed) {
  const LoadMonitor monitor;
  const SweepOptions& options = plan_.options();
  std::vector<Record>& records = result_.records;
  for (size_t row = 0; row < records.size(); ++row) {
    if (records[row].summary) resumed_[row] = records[row];
  }
  std::vector<RowGroup> groups(records.size() / (options.paired ? 2 : 1));
  for (size_t row = 0; row < groups.size(); ++row)
    groups[row] = options.paired ? RowGroup{row, row + groups.size()} : RowGroup{row};
  if (options.paired) {
    pairs_.emplace(plan_, result_).publish();
  } else {
    result_.comparisons.clear();
  }

  SchedulerHooks hooks{.prepare = std::bind_front(&Sweep::prepare, this),
                       .check = std::bind_front(&Sweep::check, this),
                       .changed =
                           [&](size_t row) {
                             advance(row);
                             changed();
                           },
                       .begin = std::bind_front(&Sweep::begin, this),
                       .most_begun = pipeline_.most_compiling()};
  if (pairs_ && pairs_->is_sequential())
    hooks.is_decided = [&](const RowGroup& pair) { return pairs_->is_decided(pair.front()); };
  const auto is_search = [&](size_t row) { return records[row].point.rate == highest_rate; };
  std::erase_if(groups, [&](const RowGroup& group) { return is_search(group.front()); });
  measure_rows(plan_.runtimes(), records, groups, options.effort, hooks);
  for (size_t row = 0; row < records.size(); ++row) {
    if (is_search(row)) search_rate(plan_.runtimes(), records, row, options.effort, hooks);
  }

  // Only now, since the scheduler would have tried them again.
  for (Record& record : records) {
    if (!record.resume_failure.empty()) record.complete = false;
  }
  if (pairs_) pairs_->publish();
  for (const Comparison& comparison : result_.comparisons) {
    if (!comparison.mismatch.empty()) result_.warn(warning::unlike_work, comparison.mismatch);
  }
  if (options.effort.limit) result_.gate = judge_latencies(result_, *options.effort.limit);
  explain_slowdowns();
  warn_of_idle_settings();
  warn_of_machine(result_, monitor.foreign_share());
}

void Sweep::begin(size_t row) {
  Record& record = result_.records[row];
  // A resumed row gets its warnings anew.
  record.warnings.clear();
  pipeline_.check_device(row);
  pipeline_.convert(row, record);
  pipeline_.compile_in_background(row);
}

Task Sweep::prepare(size_t row) {
  const PreparedCase& prepared = pipeline_.prepare(row, result_.records[row]);
  pipeline_.score(row, result_.records[row]);
  if (pairs_) pairs_->add_later_calls(row, plan_.runtimes(), prepared);
  return prepared.task();
}

void Sweep::check(size_t row, const Effective& effective, const TensorMap& outputs) {
  Record& record = result_.records[row];
  pipeline_.verify(row, record, effective, outputs);
  if (pairs_) pairs_->add_outputs(row, pipeline_.prepare(row, record), outputs);
}

// A resumed row that needed no more turns has had no worker to give its outputs.
void Sweep::run_for_outputs(size_t row) {
  Record& record = result_.records[row];
  const Record before = record;
  const bool ran = attempt(record, [&] {
    begin(row);
    const Task task = prepare(row);
    const auto worker = plan_.runtimes().start_worker();
    const Effective effective = worker->load(task.config).effective;
    check(row, effective, worker->run(task.inputs, plan_.runtimes().scratch()));
  });
  if (!ran) pairs_->lack_outputs(row, std::exchange(record, before).reason);
}

void Sweep::advance(size_t row) {
  Record& record = result_.records[row];
  if (record.complete) {
    if (record.summary && pairs_ && pairs_->needs_outputs(row)) run_for_outputs(row);
    pipeline_.finish(row, record);
  }
  keep_resumed(row);
  if (pairs_) pairs_->publish(row);
}

// A failure ends a row with no figures, which must not cost those of an earlier run.
void Sweep::keep_resumed(size_t row) {
  const auto kept = resumed_.find(row);
  if (kept == resumed_.end()) return;
  Record& record = result_.records[row];
  if (record.status == Status::ok) {
    kept->second = record;
    return;
  }
  kept->second.resume_failure = fmt::format("{}: {}", name_of(record.status), record.reason);
  kept->second.complete = true;
  record = kept->second;
}

void Sweep::warn_of_idle_settings() {
  const auto& rows = result_.records;
  const GpuSettings& gpu = plan_.options().gpu;
  const bool sets_gpu = gpu.index != 0 || gpu.time_transfers || !gpu.pinned || gpu.cuda_graph ||
                        gpu.tf32 || gpu.channels_last;
  if (sets_gpu &&
      std::ranges::none_of(rows, [](const Record& r) { return is_accelerator(r.point.device); })) {
    result_.warn(warning::gpu_flags_unused);
  }
  for (const auto& [backend, settings] : plan_.runtimes().settings().runtimes) {
    if (settings.options.empty() || result_.environment.runtimes.contains(backend)) continue;
    result_.warn(warning::options_unused, backend);
  }
}

void Sweep::explain_slowdowns() {
  std::map<Case, const Record*> by_case;
  for (const Record& record : result_.records) by_case.emplace(record.point, &record);
  for (size_t row = 0; row < result_.records.size(); ++row) {
    Record& record = result_.records[row];
    if (!pipeline_.kernels(row) || !record.summary) continue;
    Case in_fp32 = record.point;
    in_fp32.precision = Precision::fp32;
    const Record* other = entry_or(by_case, in_fp32, nullptr);
    const std::string cause =
        pipeline_.kernels(row)->cause_of_slowness(std::string(name_of(record.point.precision)));
    if (other != nullptr && other->summary && is_slower(record, *other)) {
      record.warn(warning::slower_than_fp32, record.point.precision,
                  record.summary->latency.median.value / other->summary->latency.median.value,
                  cause);
    }
  }
}

}  // namespace infermeter
