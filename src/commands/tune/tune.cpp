#include "commands/tune/tune.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "measure/quality.hpp"
#include "result/warning_kinds.hpp"
#include "runtime/machine.hpp"
#include "tune/search.hpp"

namespace infermeter {
namespace {

// Each process is as long as in a `bench` that has this part of the budget for its case.
constexpr double part_for_a_case = 0.05;
constexpr double notable_overrun = 1.2;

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

TuneJob::TuneJob(Runtimes& runtimes, SweepOptions options, const TuneOrder& order)
    : runtimes_(runtimes),
      criteria_(with_limits(order.criteria, options.precision)),
      plan_(plan_tuning(runtimes, std::move(options), criteria_.goal)),
      candidates_(*plan_.sweep, plan_.space.cases,
                  effort_of_processes(plan_.sweep->options().effort)),
      folder_(order.folder, order.replaces, plan_.space.cases, *plan_.sweep) {
  for (const std::string& what : plan_.space.skipped)
    warnings_.add(warning::settings_skipped, what);
}

std::vector<Path> TuneJob::files() const {
  std::vector<Path> files = plan_.sweep->files();
  append(files, folder_.paths());
  return files;
}

void TuneJob::run(const std::function<void(const std::string&)>& progress) {
  const LoadMonitor monitor;
  const Effort& effort = plan_.sweep->options().effort;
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
                plan_.space.compiled};
  screen(search);
  stage = "racing";
  finalists_ = race(search);
  stage = "timing afresh";
  for (const size_t row : finalists_) {
    if (!search.is_measured(row)) continue;
    candidates_.score(row,
                      criteria_.max_drop ? std::nullopt : std::optional(search.left_until(1) / 2));
  }
  tuning_ = hold_final(search, finalists_);
  if (tuning_->met) candidates_.score(*tuning_->pick, std::nullopt);
  if (tuning_->met && !search.is_measured(*tuning_->pick)) {
    throw RunError("the pick failed on --data: " + rows_[*tuning_->pick].reason);
  }
  warnings_.add(search.warnings);
  if (const auto pick = tuning_->pick)
    rows_[*pick].warnings.add(measurement_warnings(rows_[*pick].measurement, effort));
  if (spent() > notable_overrun * effort.budget)
    warnings_.add(warning::search_overran, format_ms(to_ms(spent())));
  foreign_share_ = monitor.foreign_share();
}

// The pick, the other finalists, the rest by their cost, and last those that failed.
Rows TuneJob::shown_rows() const {
  Rows order;
  for (size_t row = 0; row < rows_.size(); ++row) {
    const Record& record = rows_[row];
    // An interrupt can come between forgetting a row's figures and taking new ones.
    if (!record.measurement.observations.empty() || record.status != Status::ok)
      order.push_back(row);
  }
  std::ranges::stable_sort(order, {}, [&](size_t row) {
    const bool has_run = rows_[row].summary.has_value();
    return std::tuple(!has_run, !tuning_ || tuning_->pick != row, !has(finalists_, row),
                      has_run ? criteria_.cost_ms(rows_[row]) : 0);
  });
  return order;
}

Result TuneJob::result() const {
  Result result{.warnings = warnings_};
  const Rows order = shown_rows();
  for (const size_t row : order) {
    Record& record = result.records.emplace_back(rows_[row]);
    record.complete = record.complete || tuning_;
  }
  result.environment = runtimes_.environment(result.records);
  if (!tuning_) return result;
  warn_of_machine(result, foreign_share_);
  Tuning& tuning = result.tuning.emplace(*tuning_);
  const auto renumber = [&](size_t& row) { row = std::ranges::find(order, row) - order.begin(); };
  if (tuning.pick) renumber(*tuning.pick);
  if (tuning.baseline) renumber(*tuning.baseline);
  std::ranges::for_each(tuning.ties, renumber);
  std::ranges::sort(tuning.ties);
  tuning.finding = word_finding(result, criteria_);
  return result;
}

std::vector<std::string> TuneJob::save(Result& result) {
  const ModelSource& source = *plan_.sweep->rows().front().model->source;
  return folder_.write(source, candidates_.prepared(*tuning_->pick), criteria_, result);
}

}  // namespace infermeter
