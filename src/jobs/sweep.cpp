#include "jobs/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "jobs/compare.hpp"
#include "jobs/sweep_plan.hpp"
#include "jobs/verify.hpp"
#include "measure/machine.hpp"
#include "measure/quality.hpp"
#include "measure/scheduler.hpp"

namespace infermeter {

class Sweep::State {
 public:
  State(Lab& lab, SweepOptions options)
      : lab_(lab), options_(std::move(options)), plan_(lab, options_) {
    result_.environment = describe_machine();
    std::map<std::pair<PlannedModel*, int64_t>, std::shared_ptr<SharedWork>> by_size;
    for (const SweepPlan::Row& row : plan_.rows()) {
      auto& work = by_size[{row.model, row.point.batch}];
      if (!work) work = std::make_shared<SharedWork>();
      work_.push_back(work);
      result_.records.push_back({.point = row.point, .fingerprint = row.fingerprint});
      if (const auto& probe = lab_.availability(row.point.backend).probe) {
        result_.environment.runtimes[row.point.backend] = probe->version;
      }
    }
    const size_t teams = work_.size() / (options_.paired ? 2 : 1);
    for (size_t row = 0; row < teams; ++row)
      teams_.push_back(options_.paired ? Team{row, row + teams} : Team{row});
  }

  void run(const std::function<void()>& changed) {
    const LoadMonitor monitor;
    const SchedulerHooks hooks{
        .prepare = [&](size_t row) { return prepare(row); },
        .check =
            [&](size_t row, const Effective& effective, const TensorMap& outputs) {
              verify_row(result_.records[row], *work_[row]->work, options_.optimization, effective,
                         outputs);
            },
        .changed =
            [&](size_t row) {
              if (result_.records[row].complete) conclude(row);
              update_comparisons();
              changed();
            }};
    measure_rows(result_.records, teams_, options_.effort, lab_.settings().limits, lab_.scratch(),
                 hooks);
    update_comparisons();
    for (const std::string& warning :
         machine_warnings(result_.environment, monitor.foreign_share())) {
      result_.warn(warning);
    }
  }

 private:
  friend class Sweep;

  // Its scratch files go when the last of the rows that share it is done.
  struct SharedWork {
    std::optional<Workload> work;
    std::exception_ptr failure;
  };

  SessionConfig configure(Record& record, const Model& model) {
    const Case& point = record.point;
    SessionConfig config{.backend = point.backend,
                         .runtime = lab_.runtime(point.backend),
                         .device = point.device,
                         .precision = precision_of(model),
                         .threads = point.threads,
                         .optimization = options_.optimization,
                         .outputs = names_of(model.graph.outputs)};
    const Probe& probe = *lab_.availability(point.backend).probe;
    if (std::ranges::count(probe.devices, point.device) == 0) {
      throw UnsupportedError(fmt::format("infermeter cannot run {} on {}; pass --device {}",
                                         point.backend, point.device, join(probe.devices, " or ")));
    }
    if (point.precision != config.precision) {
      throw UnsupportedError(
          fmt::format("the model is {}, and infermeter does not convert it; pass a file in {}",
                      config.precision, point.precision));
    }
    for (const std::string& warning : probe.warnings) record.warn(warning);
    return config;
  }

  Task prepare(size_t row) {
    Record& record = result_.records[row];
    PlannedModel& model = *plan_.rows()[row].model;
    SharedWork& shared = *work_[row];
    // A resumed row gets its warnings anew.
    record.warnings.clear();
    SessionConfig config = configure(record, model.subject->model());
    if (model.failure) std::rethrow_exception(model.failure);
    if (!shared.work && !shared.failure) {
      try {
        shared.work = model.setup->workload(record.point.batch);
      } catch (const std::exception&) {
        shared.failure = std::current_exception();
      }
    }
    if (shared.failure) std::rethrow_exception(shared.failure);
    record.inputs = shared.work->fed;
    for (const std::string& warning : shared.work->warnings) record.warn(warning);
    config.model_path = shared.work->model_path;
    for (const InputRecord& input : record.inputs) config.input_shapes[input.name] = input.shape;
    return {config, shared.work->inputs.path()};
  }

  void conclude(size_t row) {
    Record& record = result_.records[row];
    const auto shared = std::move(work_[row]);
    if (record.summary) {
      for (const auto& warning : measurement_warnings(record.measurement, options_.effort))
        record.warn(warning);
    } else if (shared && shared->work && !shared->work->advice.empty()) {
      record.reason += "; " + shared->work->advice;
    }
  }

  void update_comparisons() {
    result_.comparisons.clear();
    for (const Team& team : teams_) {
      if (team.size() == 2) compare_paired(result_, team[0], team[1]);
    }
  }

  Lab& lab_;
  SweepOptions options_;
  SweepPlan plan_;
  std::vector<std::shared_ptr<SharedWork>> work_;  // by row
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
      left += infermeter::time_left(state_->options_.effort, record.measurement);
  }
  return left;
}

}  // namespace infermeter
