#include "commands/tune/candidates.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/signals.hpp"
#include "measure/scheduler.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// False when the time ran out.
template <class Step>
bool within(std::optional<Seconds> allowed, const Step& step) {
  try {
    const Deadline deadline(allowed);
    Deadline::check();
    step();
    return true;
  } catch (const OutOfTime&) {
    return false;
  }
}

std::vector<SweepPlan::Row> rows_for_cases(const SweepPlan& plan, const std::vector<Case>& cases) {
  return map_list(cases, [&](const Case& point) {
    const auto planned = std::ranges::find_if(plan.rows(), [&](const SweepPlan::Row& each) {
      return each.point.backend == point.backend && each.point.device == point.device &&
             each.point.batch == point.batch;
    });
    return SweepPlan::Row{point, planned->model};
  });
}

bool computes_alike(const Case& a, const Case& b) {
  return a.backend == b.backend && a.device == b.device && a.batch == b.batch &&
         a.precision == b.precision &&
         a.gpu_flags.contains("--tf32") == b.gpu_flags.contains("--tf32");
}

}  // namespace

Candidates::Candidates(const SweepPlan& plan, const std::vector<Case>& cases, const Effort& effort)
    : runtimes_(plan.runtimes()), effort_(effort), pipeline_(plan, rows_for_cases(plan, cases)) {}

// Prepares the row, unless its conversion changes nothing.
bool Candidates::is_worth_timing(size_t row) {
  Record& record = rows_[row];
  pipeline_.check_device(row, record);
  pipeline_.convert(row, record);
  if (record.conversion && record.conversion->converted_nodes == 0) return false;
  prepared(row);
  return true;
}

void Candidates::verify(size_t row, const Effective& effective, const TensorMap& outputs) {
  Record& record = rows_[row];
  if (record.effective) return;
  pipeline_.verify(row, record, effective, outputs);
  // The conversion was checked on more samples than are timed, and a pick must hold on them all.
  const std::optional<double> worst = prepared(row).conversion_error;
  if (record.error && !record.has_large_error() && worst > record.error_limit) {
    record.error->rel_l2 = *worst;
    record.warn(warning::error_of_conversion);
  }
}

// The scheduler is given empty rows, and is told that each is complete after one observation.
void Candidates::take_turn(const Rows& rows) {
  std::vector<Record> fresh;
  std::vector<RowGroup> groups;
  for (const size_t row : rows) {
    groups.push_back({fresh.size()});
    fresh.push_back({.point = rows_[row].point});
  }
  const int64_t first_turn = next_turn_;
  // Rows that do not fit in memory together get turns of their own.
  next_turn_ += std::ssize(rows);
  const auto collect = [&](size_t index) {
    Record& seen = fresh[index];
    Record& record = rows_[rows[index]];
    seen.complete = true;
    if (seen.status != Status::ok) return record.fail(seen.status, seen.reason);
    Measurement& all = record.measurement;
    all.observations.emplace_back(seen.measurement.observations.at(0)).turn += first_turn;
    for (const auto& [bin, count] : seen.measurement.histogram.counts)
      all.histogram.counts[bin] += count;
    add_readings(all.gpu, seen.measurement.gpu);
    record.summary = summarise(all);
  };
  measure_rows(runtimes_, fresh, groups, effort_,
               {.prepare = [&](size_t index) { return prepared(rows[index]).task(); },
                .check = [&](size_t index, const Effective& effective,
                             const TensorMap& outputs) { verify(rows[index], effective, outputs); },
                .changed = collect});
}

bool Candidates::observe(const Rows& rows, std::optional<Seconds> allowed) {
  return within(allowed, [&] {
    Rows ready;
    for (const size_t row : rows) {
      attempt(rows_[row], [&] {
        if (is_worth_timing(row)) ready.push_back(row);
      });
    }
    take_turn(ready);
  });
}

bool Candidates::score(size_t row, std::optional<Seconds> allowed) {
  Record& record = rows_[row];
  for (const Record& other : rows_) {
    if (!record.accuracy && computes_alike(record.point, other.point))
      record.accuracy = other.accuracy;
  }
  if (record.accuracy || !pipeline_.has_labels(row)) return true;
  return within(allowed, [&] { attempt(record, [&] { pipeline_.score(row, record); }); });
}

}  // namespace infermeter
