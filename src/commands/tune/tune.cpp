#include "commands/tune/tune.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "commands/tune/privacy.hpp"
#include "graph/core/graph.hpp"
#include "measure/quality.hpp"
#include "result/result_json.hpp"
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

// Labels say what an answer is worth. Without them, only the original's own choices do.
Criteria with_limits(Criteria criteria, const SweepOptions& options, std::optional<double> max_drop,
                     const Answers& answers) {
  criteria.limits_error = options.precision.max_error || !options.precision.likeness_limits.empty();
  criteria.scores_calibration = answers.scores_calibration();
  if (criteria.scores_calibration || !options.data.data.empty())
    criteria.max_drop = max_drop.value_or(usual_max_drop);
  if (criteria.min_agreement || (criteria.max_drop && max_drop) ||
      !options.precision.likeness_limits.empty())
    return criteria;
  criteria.min_agreement = usual_min_agreement;
  criteria.agreement_backs_labels = criteria.max_drop.has_value();
  return criteria;
}

bool has_open_sizes(const Model& model) {
  return std::ranges::any_of(model.graph.inputs, [](const ValueInfo& input) {
    return !input.dims || !is_known(declared_shape(input));
  });
}

}  // namespace

TuneJob::TuneJob(Runtimes& runtimes, SweepOptions options, const TuneOrder& order)
    : runtimes_(runtimes),
      given_max_drop_(options.precision.max_drop),
      plan_(plan_tuning(runtimes, std::move(options), order.criteria.goal)),
      candidates_(plan_, effort_of_processes(plan_.sweep->options().effort)),
      criteria_(with_limits(order.criteria, plan_.sweep->options(), given_max_drop_,
                            candidates_.answers())),
      folder_(order.folder, order.replaces, plan_.space.cases, *plan_.sweep) {
  for (const std::string& what : plan_.space.skipped)
    warnings_.add(warning::settings_skipped, what);
  for (const std::string& what : plan_.space.declined)
    warnings_.add(warning::asked_but_skipped, what);
  warnings_.add(candidates_.answers().warnings());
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
    const std::string cases =
        rows.size() == 1 ? describe_case(rows_[rows[0]].point) : plural(std::ssize(rows), "case");
    progress(stage + ": " + cases);
    return candidates_.observe(rows, allowed);
  };
  Search search{rows_,
                criteria_,
                {observe, std::bind_front(&Candidates::score, &candidates_),
                 [&](size_t row) { candidates_.set_aside(row); }, [&] { return spent(); },
                 std::bind_front(&Candidates::compare, &candidates_)},
                effort.budget,
                effort.iterations.value_or(0),
                plan_.space.compiled};
  screen(search);
  stage = "racing";
  finalists_ = race(search);
  stage = "timing afresh";
  tuning_ = hold_final(search, finalists_);
  tuning_->finding = word_finding(search, *tuning_, shown_rows());
  if (tuning_->met) {
    agreement_ = entry_or(search.agreements, *tuning_->pick, {});
    note_fixed_shapes();
  }
  warnings_.add(search.warnings);
  if (const auto pick = tuning_->pick)
    rows_[*pick].warnings.add(measurement_warnings(rows_[*pick].measurement, effort));
  if (spent() > notable_overrun * effort.budget)
    warnings_.add(warning::search_overran, format_ms(to_ms(spent())));
  foreign_share_ = monitor.foreign_share();
}

void TuneJob::note_fixed_shapes() {
  const Case& point = rows_[*tuning_->pick].point;
  const PlannedModel& model = candidates_.model(*tuning_->pick);
  const bool takes_less =
      has_open_sizes(model.source->model()) || point.batch != model.builder->default_batch();
  if (!takes_less || !runtimes_.capabilities(point.backend).compiles_ahead) return;
  warnings_.add(warning::pick_has_fixed_shapes, point.backend);
  tuning_->finding += " The pick is compiled for the shapes that were timed, and takes no others.";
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
  return result;
}

Warnings TuneJob::warnings_about_data() const {
  Warnings all = candidates_.answers().warnings();
  for (const SweepPlan::Row& row : plan_.sweep->rows()) all.add(row.model->warnings);
  return all;
}

std::vector<std::string> TuneJob::save(Result& result) {
  const size_t row = *tuning_->pick;
  return folder_.write(
      {candidates_.model(row), candidates_.prepared(row), agreement_, warnings_about_data()},
      criteria_, result);
}

Result TuneJob::fit_for(const Path& file, const Result& result) const {
  if (!folder_.holds(file)) return result;
  return parse_result_json(public_result_json(result, warnings_about_data()));
}

}  // namespace infermeter
