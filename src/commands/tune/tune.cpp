#include "commands/tune/tune.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "commands/tune/candidates.hpp"
#include "commands/tune/tune_plan.hpp"
#include "commands/tune/tuned_files.hpp"
#include "measure/quality.hpp"
#include "runtime/machine.hpp"
#include "tune/finding.hpp"

namespace infermeter {
namespace {

// Each process is as long as in a `bench` that has this part of the budget for its case.
constexpr double part_for_a_case = 0.05;
constexpr double notable_overrun = 1.2;

std::vector<Record> rows_of(const Space& space) {
  std::vector<Record> rows;
  rows.reserve(space.cases.size());
  for (const Case& point : space.cases) rows.push_back({.point = point});
  return rows;
}

Effort effort_of_processes(Effort effort) {
  effort.budget *= part_for_a_case;
  effort.budget_is_given = true;
  return effort;
}

Criteria with_limits(Criteria criteria, const PrecisionOptions& precision) {
  criteria.limits_error = precision.max_error.has_value();
  criteria.max_drop = precision.max_drop;
  return criteria;
}

}  // namespace

class TuneJob::State {
 public:
  State(Runtimes& runtimes, SweepOptions options, TuneOrder order)
      : runtimes_(runtimes),
        order_(std::move(order)),
        criteria_(with_limits(order_.criteria, options.precision)),
        plan_(runtimes, std::move(options), criteria_.goal),
        effort_(effort_of_processes(plan_.options().effort)),
        rows_(rows_of(plan_.space())),
        candidates_(runtimes, plan_.options(), plan_.sweep(), effort_, rows_),
        folder_(runtimes, order_.folder, order_.replaces, plan_.space().cases, plan_.sweep()) {
    for (const std::string& what : plan_.space().skipped) warnings_.push_back("skipped " + what);
  }

  void run(const std::function<void(const std::string&)>& progress) {
    const LoadMonitor monitor;
    const Effort& effort = plan_.options().effort;
    std::string stage = "screening";
    const auto observe = [&](const Rows& rows, std::optional<Seconds> allowed) {
      progress(fmt::format(
          "{}: {}; {:.0f} of {:g} s spent", stage,
          rows.size() == 1 ? describe_case(rows_[rows[0]].point) : plural(std::ssize(rows), "case"),
          spent().count(), effort.budget.count()));
      return candidates_.observe(rows, allowed);
    };
    Search search{rows_,
                  criteria_,
                  {observe, std::bind_front(&Candidates::score, &candidates_),
                   [&](size_t row) { candidates_.set_aside(row); }, [&] { return spent(); }},
                  effort.budget,
                  effort.iterations.value_or(0),
                  plan_.space().compiled};
    screen(search);
    stage = "racing";
    finalists_ = race(search);
    stage = "timing afresh";
    for (const size_t row : finalists_) {
      if (!search.is_measured(row)) continue;
      candidates_.score(
          row, criteria_.max_drop ? std::nullopt : std::optional(search.left_until(1) / 2));
    }
    tuning_ = hold_final(search, finalists_);
    if (tuning_->met) candidates_.score(*tuning_->pick, std::nullopt);
    if (tuning_->met && !search.is_measured(*tuning_->pick)) {
      throw RunError("the pick failed on --data: " + rows_[*tuning_->pick].reason);
    }
    std::ranges::move(search.warnings, std::back_inserter(warnings_));
    add_warnings(monitor);
  }

  Result result() const {
    Result result{.environment = machine_, .warnings = Warnings(warnings_)};
    const Rows order = shown_rows();
    for (const size_t row : order) {
      Record& record = result.records.emplace_back(rows_[row]);
      record.complete = record.complete || tuning_;
      if (const auto& probe = runtimes_.availability(record.point.backend).probe)
        result.environment.runtimes[record.point.backend] = probe->version;
    }
    if (!tuning_) return result;
    Tuning& tuning = result.tuning.emplace(*tuning_);
    const auto renumber = [&](size_t& row) { row = std::ranges::find(order, row) - order.begin(); };
    if (tuning.pick) renumber(*tuning.pick);
    if (tuning.baseline) renumber(*tuning.baseline);
    std::ranges::for_each(tuning.ties, renumber);
    std::ranges::sort(tuning.ties);
    tuning.finding = word_finding(result, criteria_);
    return result;
  }

 private:
  friend class TuneJob;

  Seconds spent() const { return Clock::now() - start_; }

  // The pick, the other finalists, the rest by their cost, and last those that failed.
  Rows shown_rows() const {
    Rows order;
    for (size_t row = 0; row < rows_.size(); ++row) {
      const Record& record = rows_[row];
      // An interrupt can come between forgetting a row's figures and taking new ones.
      if (!record.measurement.observations.empty() || record.status != Status::ok)
        order.push_back(row);
    }
    std::ranges::stable_sort(order, {}, [&](size_t row) {
      const bool has_run = rows_[row].summary.has_value();
      return std::tuple(!has_run, !tuning_ || tuning_->pick != row,
                        std::ranges::count(finalists_, row) == 0,
                        has_run ? criteria_.cost_ms(rows_[row]) : 0);
    });
    return order;
  }

  void add_warnings(const LoadMonitor& monitor) {
    const Effort& effort = plan_.options().effort;
    if (tuning_->pick) {
      Record& pick = rows_[*tuning_->pick];
      for (const std::string& warning : measurement_warnings(pick.measurement, effort))
        pick.warn(warning);
    }
    if (spent() > notable_overrun * effort.budget) {
      warnings_.push_back(
          fmt::format("the search took {}, as --time was too short for the least that it can do",
                      format_ms(to_ms(spent()))));
    }
    std::ranges::move(machine_warnings(machine_, monitor.foreign_share()),
                      std::back_inserter(warnings_));
  }

  Clock::time_point start_ = Clock::now();
  Environment machine_ = describe_machine();
  Runtimes& runtimes_;
  TuneOrder order_;
  Criteria criteria_;
  TunePlan plan_;
  Effort effort_;
  std::vector<Record> rows_;
  Candidates candidates_;
  TunedFolder folder_;
  Rows finalists_;
  std::optional<Tuning> tuning_;
  std::vector<std::string> warnings_;
};

TuneJob::TuneJob(Runtimes& runtimes, SweepOptions options, TuneOrder order)
    : state_(std::make_unique<State>(runtimes, std::move(options), std::move(order))) {}

TuneJob::~TuneJob() = default;

std::vector<Path> TuneJob::files() const {
  std::vector<Path> files = state_->plan_.sweep().files();
  std::ranges::move(state_->folder_.paths(), std::back_inserter(files));
  return files;
}

void TuneJob::run(const std::function<void(const std::string&)>& progress) {
  state_->run(progress);
}

Result TuneJob::result() const { return state_->result(); }

std::vector<std::string> TuneJob::save(Result& result) {
  const ModelSource& source = *state_->plan_.sweep().rows().front().model->source;
  return state_->folder_.write(source, state_->candidates_.prepared(*state_->tuning_->pick),
                               state_->criteria_, result);
}

}  // namespace infermeter
