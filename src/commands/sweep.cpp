#include "commands/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "commands/pairs.hpp"
#include "measure/quality.hpp"
#include "measure/scheduler.hpp"
#include "prepare/later_calls.hpp"
#include "prepare/pipeline.hpp"
#include "prepare/verify.hpp"
#include "result/ranking.hpp"
#include "runtime/machine.hpp"

namespace infermeter {

class Sweep::State {
 public:
  State(Runtimes& runtimes, SweepOptions options)
      : runtimes_(runtimes),
        options_(std::move(options)),
        plan_(runtimes, options_),
        preparer_(runtimes, options_, plan_),
        prepared_(plan_.rows().size()),
        summaries_(plan_.rows().size()) {
    result_.environment = describe_machine();
    for (const SweepPlan::Row& row : plan_.rows()) {
      result_.records.push_back({.point = row.point, .fingerprint = row.fingerprint});
      if (const auto& probe = runtimes_.availability(row.point.backend).probe) {
        result_.environment.runtimes[row.point.backend] = probe->version;
      }
    }
    const size_t groups = plan_.rows().size() / (options_.paired ? 2 : 1);
    for (size_t row = 0; row < groups; ++row)
      groups_.push_back(options_.paired ? RowGroup{row, row + groups} : RowGroup{row});
  }

  void run(const std::function<void()>& changed) {
    const LoadMonitor monitor;
    for (size_t row = 0; row < result_.records.size(); ++row) {
      if (result_.records[row].summary) resumed_[row] = result_.records[row];
    }
    if (options_.paired) pairs_.emplace(options_, plan_, result_);
    update_comparisons();
    SchedulerHooks hooks{.prepare = [&](size_t row) { return prepare(row); },
                         .check = std::bind_front(&State::check, this),
                         .changed =
                             [&](size_t row) {
                               if (result_.records[row].complete) conclude(row);
                               keep_resumed(row);
                               update_comparisons();
                               changed();
                             },
                         .begin = [&](size_t row) { begin(row); },
                         .most_begun = preparer_.most_compiling()};
    if (pairs_ && pairs_->is_sequential())
      hooks.is_decided = [&](const RowGroup& pair) { return pairs_->is_decided(pair.front()); };
    measure_rows(result_.records, groups_, options_.effort, runtimes_.settings().limits,
                 runtimes_.scratch(), hooks);
    // Only now, since the scheduler would have tried them again.
    for (Record& record : result_.records) {
      if (!record.resume_failure.empty()) record.complete = false;
    }
    update_comparisons();
    for (const Comparison& comparison : result_.comparisons) {
      if (!comparison.mismatch.empty()) result_.warn(comparison.mismatch);
    }
    explain_slowdowns();
    warn_of_idle_settings();
    for (const std::string& warning :
         machine_warnings(result_.environment, monitor.foreign_share())) {
      result_.warn(warning);
    }
  }

 private:
  friend class Sweep;

  void begin(size_t row) {
    Record& record = result_.records[row];
    // A resumed row gets its warnings anew.
    record.warnings.clear();
    preparer_.check_device(row, record);
    Prepared& prepared = prepared_[row].emplace(preparer_.prepare(row, record));
    preparer_.compile_in_background(row, prepared);
  }

  Task prepare(size_t row) {
    Record& record = result_.records[row];
    Prepared& prepared = *prepared_[row];
    preparer_.compile(row, prepared, record);
    summaries_[row] = summarise_task(runtimes_, prepared.task());
    check_has_kernels(record, summaries_[row]);
    if (auto& evaluation = plan_.rows()[row].model->evaluation; evaluation && !record.accuracy) {
      evaluation->score(prepared.config, *prepared.work, record);
    }
    if (pairs_ && pairs_->needs_outputs(row)) {
      try {
        later_outputs_[row] = run_later_calls(runtimes_, prepared);
      } catch (const CaseFailure& failure) {
        pairs_->lack_outputs(row, failure.what());
      }
    }
    return prepared.task();
  }

  void check(size_t row, const Effective& effective, const TensorMap& outputs) {
    const Prepared& prepared = *prepared_[row];
    verify_row(result_.records[row], prepared, summaries_[row], effective, outputs);
    if (!pairs_) return;
    pairs_->add_outputs(row, {outputs, prepared.config.outputs, prepared.work->is_random,
                              std::exchange(later_outputs_[row], {})});
  }

  // A resumed row that needed no more turns has had no worker to give its outputs.
  void run_for_outputs(size_t row) {
    const Record before = result_.records[row];
    try {
      begin(row);
      const Task task = prepare(row);
      Worker worker(runtimes_.settings().limits);
      const Reply loaded = worker.ask({.action = Action::load, .config = task.config});
      check(row, loaded.effective, run_once(worker, task.inputs, runtimes_.scratch()));
    } catch (const std::exception& error) {
      result_.records[row] = before;
      pairs_->lack_outputs(row, error.what());
    }
  }

  void conclude(size_t row) {
    Record& record = result_.records[row];
    if (record.summary && pairs_ && pairs_->needs_outputs(row)) run_for_outputs(row);
    prepared_[row].reset();
    const std::string advice = preparer_.release(row);
    if (record.summary) {
      for (const auto& warning : measurement_warnings(record.measurement, options_.effort))
        record.warn(warning);
    } else if (!advice.empty()) {
      record.reason += "; " + advice;
    }
  }

  // A failure ends a row with no figures, which must not cost those of an earlier run.
  void keep_resumed(size_t row) {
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

  void update_comparisons() {
    if (pairs_) {
      pairs_->publish();
    } else {
      result_.comparisons.clear();
    }
  }

  void warn_of_idle_settings() {
    const auto& rows = result_.records;
    const GpuSettings& gpu = options_.gpu;
    const bool sets_gpu = gpu.index != 0 || gpu.time_transfers || !gpu.pinned || gpu.cuda_graph ||
                          gpu.tf32 || gpu.channels_last;
    if (sets_gpu && std::ranges::none_of(
                        rows, [](const Record& r) { return is_accelerator(r.point.device); })) {
      result_.warn("no case ran on a GPU, so the GPU flags had no effect; pass --device");
    }
    for (const auto& [backend, settings] : runtimes_.settings().runtimes) {
      if (settings.options.empty() || result_.environment.runtimes.contains(backend)) continue;
      result_.warn(
          fmt::format("no case ran on {}, so its options had no effect; pass --backend", backend));
    }
  }

  void explain_slowdowns() {
    for (size_t row = 0; row < summaries_.size(); ++row) {
      Record& record = result_.records[row];
      Case in_fp32 = record.point;
      in_fp32.precision = Precision::fp32;
      const auto other = std::ranges::find(result_.records, in_fp32, &Record::point);
      if (!summaries_[row] || !record.summary) continue;
      const std::string cause =
          summaries_[row]->cause_of_slowness(std::string(name_of(record.point.precision)));
      if (other != result_.records.end() && other->summary && is_slower(record, *other)) {
        record.warn(fmt::format(
            "{} is slower than fp32 here, taking {:.2f} times as long: {}", record.point.precision,
            record.summary->latency.median.value / other->summary->latency.median.value, cause));
      }
    }
  }

  Runtimes& runtimes_;
  SweepOptions options_;
  SweepPlan plan_;
  Preparer preparer_;
  std::vector<std::optional<Prepared>> prepared_;        // by row, while it is being measured
  std::vector<std::optional<KernelSummary>> summaries_;  // by row
  std::vector<RowGroup> groups_;
  Result result_;
  std::optional<Pairs> pairs_;
  std::map<size_t, std::vector<TensorMap>> later_outputs_;  // by row, until its first call
  std::map<size_t, Record> resumed_;  // by row, as each last stood with figures
};

Sweep::Sweep(Runtimes& runtimes, SweepOptions options)
    : state_(std::make_unique<State>(runtimes, std::move(options))) {}

Sweep::~Sweep() = default;

Result& Sweep::result() { return state_->result_; }

std::vector<Path> Sweep::files() const { return state_->plan_.files(); }

void Sweep::run(const std::function<void()>& changed) { state_->run(changed); }

Seconds Sweep::time_left() const {
  Seconds left{0};
  for (const Record& record : state_->result_.records) {
    if (!record.complete)
      left += infermeter::time_left(state_->options_.effort.on_device(record.point.device),
                                    record.measurement);
  }
  return left;
}

}  // namespace infermeter
