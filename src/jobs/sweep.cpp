#include "jobs/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "jobs/compare.hpp"
#include "jobs/preparer.hpp"
#include "jobs/verify.hpp"
#include "measure/machine.hpp"
#include "measure/quality.hpp"
#include "measure/scheduler.hpp"
#include "record/ranking.hpp"

namespace infermeter {

SessionConfig SweepOptions::config_for(const Case& point) const {
  GpuSettings settings = gpu;
  for (const auto& [flag, setting] : gpu_switches)
    settings.*setting |= point.gpu_flags.contains(std::string(flag));
  return {.backend = point.backend,
          .device = point.device,
          .precision = point.precision.empty() ? "fp32" : point.precision,
          .threads = point.threads,
          .optimization = optimization,
          .gpu = settings,
          .state = state,
          .streams = point.streams};
}

class Sweep::State {
 public:
  State(Lab& lab, SweepOptions options)
      : lab_(lab),
        options_(std::move(options)),
        plan_(lab, options_),
        preparer_(lab, options_, plan_),
        prepared_(plan_.rows().size()),
        surveys_(plan_.rows().size()) {
    result_.environment = describe_machine();
    for (const SweepPlan::Row& row : plan_.rows()) {
      result_.records.push_back({.point = row.point, .fingerprint = row.fingerprint});
      if (const auto& probe = lab_.availability(row.point.backend).probe) {
        result_.environment.runtimes[row.point.backend] = probe->version;
      }
    }
    const size_t teams = plan_.rows().size() / (options_.paired ? 2 : 1);
    for (size_t row = 0; row < teams; ++row)
      teams_.push_back(options_.paired ? Team{row, row + teams} : Team{row});
  }

  void run(const std::function<void()>& changed) {
    const LoadMonitor monitor;
    const SchedulerHooks hooks{
        .prepare = [&](size_t row) { return prepare(row); },
        .check =
            [&](size_t row, const Effective& effective, const TensorMap& outputs) {
              verify_row(result_.records[row], *prepared_[row], surveys_[row], effective, outputs);
            },
        .changed =
            [&](size_t row) {
              if (result_.records[row].complete) conclude(row);
              update_comparisons();
              changed();
            },
        .begin = [&](size_t row) { begin(row); },
        .most_begun = preparer_.most_compiling()};
    measure_rows(result_.records, teams_, options_.effort, lab_.settings().limits, lab_.scratch(),
                 hooks);
    update_comparisons();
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
    surveys_[row] = survey_task(lab_, prepared.task());
    check_has_kernels(record, surveys_[row]);
    if (auto& evaluation = plan_.rows()[row].model->evaluation; evaluation && !record.accuracy) {
      evaluation->score(prepared.config, *prepared.work, record);
    }
    return prepared.task();
  }

  void conclude(size_t row) {
    Record& record = result_.records[row];
    prepared_[row].reset();
    const std::string advice = preparer_.release(row);
    if (record.summary) {
      for (const auto& warning : measurement_warnings(record.measurement, options_.effort))
        record.warn(warning);
    } else if (!advice.empty()) {
      record.reason += "; " + advice;
    }
  }

  void update_comparisons() {
    result_.comparisons.clear();
    for (const Team& team : teams_) {
      if (team.size() == 2) compare_paired(result_, team[0], team[1]);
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
    for (const auto& [backend, settings] : lab_.settings().runtimes) {
      if (settings.options.empty() || result_.environment.runtimes.contains(backend)) continue;
      result_.warn(
          fmt::format("no case ran on {}, so its options had no effect; pass --backend", backend));
    }
  }

  void explain_slowdowns() {
    for (size_t row = 0; row < surveys_.size(); ++row) {
      Record& record = result_.records[row];
      Case in_fp32 = record.point;
      in_fp32.precision = "fp32";
      const auto other = std::ranges::find(result_.records, in_fp32, &Record::point);
      if (!surveys_[row] || !record.summary) continue;
      const std::string cause = surveys_[row]->cause_of_slowness(record.point.precision);
      if (other != result_.records.end() && other->summary && is_slower(record, *other)) {
        record.warn(fmt::format(
            "{} is slower than fp32 here, taking {:.2f} times as long: {}", record.point.precision,
            record.summary->latency.median.value / other->summary->latency.median.value, cause));
      }
    }
  }

  Lab& lab_;
  SweepOptions options_;
  SweepPlan plan_;
  Preparer preparer_;
  std::vector<std::optional<Prepared>> prepared_;  // by row, while it is being measured
  std::vector<std::optional<Survey>> surveys_;     // by row
  std::vector<Team> teams_;
  Result result_;
};

Sweep::Sweep(Lab& lab, SweepOptions options)
    : state_(std::make_unique<State>(lab, std::move(options))) {}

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
