#include "jobs/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/host.hpp"
#include "base/text.hpp"
#include "jobs/compare.hpp"
#include "jobs/verify.hpp"
#include "measure/machine.hpp"
#include "measure/quality.hpp"
#include "measure/scheduler.hpp"
#include "model/graph.hpp"

namespace infermeter {
namespace {

void check_backend_names(const Lab& lab, const std::vector<std::string>& asked) {
  const auto& known = lab.settings().backends;
  for (const std::string& name : asked) {
    if (name == "all" || std::ranges::count(known, name) > 0) continue;
    throw InputError(fmt::format("--backend {} is not known; choose from {} or all", quote(name),
                                 join(known, ", ")));
  }
}

std::vector<std::string> choose_backends(Lab& lab, const std::vector<std::string>& asked) {
  check_backend_names(lab, asked);
  if (std::ranges::count(asked, "all") == 0) return asked;
  std::vector<std::string> chosen = lab.settings().backends;
  std::erase_if(chosen, [&](const std::string& name) {
    return !lab.availability(name).probe && std::ranges::count(asked, name) == 0;
  });
  // With none available, each row says how to get its runtime.
  return chosen.empty() ? lab.settings().backends : chosen;
}

}  // namespace

class Sweep::State {
 public:
  State(Lab& lab, SweepOptions options) : lab_(lab), options_(std::move(options)) {
    for (const std::string& name : options_.models) subjects_.try_emplace(name, name);
    check_input_names();
    options_.axes["backend"] = choose_backends(lab_, options_.axes["backend"]);
    result_.environment = describe_machine();
    const Case base{.backend = "ort", .device = "cpu", .threads = default_threads(allowed_cpus())};
    const std::vector<Case> cases = expand(base, options_.axes, options_.dims);
    for (const std::string& name : options_.models) {
      for (Case point : cases) {
        point.model = name;
        plan_row(std::move(point));
      }
    }
    for (size_t row = 0; row < (options_.paired ? cases.size() : rows_.size()); ++row) {
      teams_.push_back(options_.paired ? Team{row, row + cases.size()} : Team{row});
    }
  }

  void run(const std::function<void()>& changed) {
    const LoadMonitor monitor;
    const SchedulerHooks hooks{
        .prepare = [&](size_t row) { return prepare(row); },
        .check =
            [&](size_t row, const Effective& effective, const TensorMap& outputs) {
              verify_row(result_.records[row], *rows_[row]->work, options_.optimization, effective,
                         outputs);
            },
        .changed =
            [&](size_t row) {
              update(row);
              changed();
            }};
    measure_rows(result_.records, teams_, options_.effort, lab_.settings().limits, lab_.scratch(),
                 hooks);
    update_comparisons();
    for (std::string& warning : machine_warnings(result_.environment, monitor.foreign_share())) {
      if (std::ranges::count(result_.warnings, warning) == 0) {
        result_.warnings.push_back(std::move(warning));
      }
    }
  }

 private:
  friend class Sweep;

  // A model at one size. Rows share it, and its scratch files go when the last of them is done.
  struct Size {
    Subject* subject = nullptr;
    FeedPlan own_plan;
    std::optional<Workload> work;
    std::exception_ptr failure;
  };

  void check_input_names() const {
    std::vector<std::string> names;
    for (const auto& subject : subjects_) {
      std::ranges::move(names_of(subject.second.model().graph.inputs), std::back_inserter(names));
    }
    for (const auto& given : options_.inputs.shapes) {
      if (std::ranges::count(names, given.first) > 0) continue;
      throw InputError(fmt::format("--shape names {}, which is no input; the inputs are {}",
                                   quote(given.first), quote_list(names)));
    }
  }

  void plan_row(Case point) {
    Subject& subject = subjects_.at(point.model);
    std::weak_ptr<Size>& known = sizes_[{point.model, point.batch, point.dims}];
    const auto size = known.expired() ? std::make_shared<Size>(&subject) : known.lock();
    if (known.expired()) {
      known = size;
      InputOptions inputs = options_.inputs;
      inputs.dims = point.dims;
      try {
        size->own_plan = plan_inputs(subject.model(), inputs);
      } catch (const UnsupportedError&) {
        size->failure = std::current_exception();
      }
    }
    if (point.batch == 0) point.batch = size->own_plan.batch;
    if (point.precision.empty()) point.precision = precision_of(subject.model());
    rows_.push_back(size);
    result_.records.push_back({.point = point, .fingerprint = fingerprint(point.backend, subject)});
  }

  std::string fingerprint(const std::string& backend, Subject& subject) {
    if (!lab_.availability(backend).probe) return "";
    const std::string& version = lab_.availability(backend).probe->version;
    result_.environment.runtimes[backend] = version;
    const RuntimeSettings runtime = lab_.runtime(backend);
    return digest(Blob(fmt::format("{} {} {} {} {} {} {}", subject.digest(), version,
                                   runtime.options, runtime.op_libraries, options_.optimization,
                                   options_.inputs.shapes, options_.inputs.seed)));
  }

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
    Size& size = *rows_[row];
    SessionConfig config = configure(record, size.subject->model());
    if (!size.work && !size.failure) {
      try {
        size.work = make_workload(lab_, *size.subject, size.own_plan, record.point.batch,
                                  options_.inputs.seed);
      } catch (const std::exception&) {
        size.failure = std::current_exception();
      }
    }
    if (size.failure) std::rethrow_exception(size.failure);
    record.inputs = size.work->fed;
    for (const std::string& warning : size.work->warnings) record.warn(warning);
    config.model_path = size.work->model_path;
    for (const InputRecord& input : record.inputs) config.input_shapes[input.name] = input.shape;
    return {config, size.work->inputs.path()};
  }

  void update(size_t row) {
    Record& record = result_.records[row];
    if (record.complete) rows_[row].reset();
    if (record.complete && record.summary) {
      for (const auto& warning : measurement_warnings(record.measurement, options_.effort)) {
        record.warn(warning);
      }
    }
    update_comparisons();
  }

  void update_comparisons() {
    result_.comparisons.clear();
    for (const Team& team : teams_) {
      if (team.size() == 2) compare_paired(result_, team[0], team[1]);
    }
  }

  Lab& lab_;
  SweepOptions options_;
  std::map<std::string, Subject> subjects_;
  std::map<std::tuple<std::string, int64_t, std::map<std::string, int64_t>>, std::weak_ptr<Size>>
      sizes_;
  std::vector<std::shared_ptr<Size>> rows_;
  std::vector<Team> teams_;
  Result result_;
};

Sweep::Sweep(Lab& lab, SweepOptions options)
    : state_(std::make_unique<State>(lab, std::move(options))) {}

Sweep::~Sweep() = default;

Result& Sweep::result() { return state_->result_; }

std::vector<Path> Sweep::files() const {
  std::vector<Path> paths;
  for (const auto& subject : state_->subjects_) {
    std::ranges::move(subject.second.files(), std::back_inserter(paths));
  }
  return paths;
}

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
