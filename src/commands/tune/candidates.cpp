#include "commands/tune/candidates.hpp"

#include <algorithm>

#include "base/deadline.hpp"
#include "measure/scheduler.hpp"
#include "prepare/verify.hpp"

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

}  // namespace

Candidates::Candidates(Runtimes& runtimes, const SweepOptions& options, const SweepPlan& plan,
                       const Effort& effort, std::vector<Record>& rows)
    : runtimes_(runtimes),
      plan_(plan),
      effort_(effort),
      preparer_(runtimes, options, plan),
      rows_(rows),
      states_(rows.size()) {
  for (size_t row = 0; row < rows.size(); ++row) {
    const Case& point = rows[row].point;
    const auto planned = std::ranges::find_if(plan.rows(), [&](const SweepPlan::Row& each) {
      return each.point.backend == point.backend && each.point.device == point.device &&
             each.point.batch == point.batch;
    });
    states_[row].planned = planned - plan.rows().begin();
  }
}

template <class Step>
bool Candidates::attempt(size_t row, const Step& step) {
  try {
    step();
    return true;
  } catch (const std::bad_alloc&) {
    rows_[row].fail(Status::failed, "out of memory; try a smaller batch");
  } catch (const std::exception& error) {
    rows_[row].fail(status_of(error), error.what());
  }
  return false;
}

bool Candidates::changes_nothing(size_t row) const {
  return rows_[row].conversion && rows_[row].conversion->converted_nodes == 0;
}

const Prepared& Candidates::prepared(size_t row) {
  State& state = states_[row];
  if (state.prepared) return *state.prepared;
  Record& record = rows_[row];
  preparer_.check_device(state.planned, record);
  std::exception_ptr& failure = failures_[{state.planned, record.point.precision}];
  if (failure) std::rethrow_exception(failure);
  Prepared made;
  try {
    made = preparer_.prepare(state.planned, record);
  } catch (const std::exception&) {
    failure = std::current_exception();
    throw;
  }
  if (!changes_nothing(row)) preparer_.compile(state.planned, made, record);
  if (!changes_nothing(row) && !record.effective) {
    state.kernel_summary = summarise_task(runtimes_, made.task());
    check_has_kernels(record, state.kernel_summary);
    if (record.conversion) {
      state.conversion_error =
          plan_.rows()[state.planned].model->variants->convert(record.point).error;
    }
  }
  return state.prepared.emplace(std::move(made));
}

void Candidates::verify(size_t row, const Effective& effective, const TensorMap& outputs) {
  Record& record = rows_[row];
  if (record.effective) return;
  const State& state = states_[row];
  verify_row(record, *state.prepared, state.kernel_summary, effective, outputs);
  // The conversion was checked on more samples than are timed, and a pick must hold on them all.
  if (record.error && !record.has_large_error() && state.conversion_error > record.error_limit) {
    record.error->rel_l2 = *state.conversion_error;
    record.warn("its error is that of the worst sample on which the conversion was checked");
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
  measure_rows(fresh, groups, effort_, runtimes_.settings().limits, runtimes_.scratch(),
               {.prepare = [&](size_t index) { return prepared(rows[index]).task(); },
                .check = [&](size_t index, const Effective& effective,
                             const TensorMap& outputs) { verify(rows[index], effective, outputs); },
                .changed = collect});
}

bool Candidates::observe(const Rows& rows, std::optional<Seconds> allowed) {
  return within(allowed, [&] {
    Rows ready = rows;
    std::erase_if(ready, [&](size_t row) {
      return !attempt(row, [&] { prepared(row); }) || changes_nothing(row);
    });
    take_turn(ready);
  });
}

bool Candidates::score(size_t row, std::optional<Seconds> allowed) {
  Record& record = rows_[row];
  auto& evaluation = plan_.rows()[states_[row].planned].model->evaluation;
  if (!evaluation || record.accuracy) return true;
  const std::tuple key(states_[row].planned, record.point.precision,
                       record.point.gpu_flags.contains("--tf32"));
  if (accuracies_.contains(key)) {
    record.accuracy = accuracies_.at(key);
    return true;
  }
  return within(allowed, [&] {
    attempt(row, [&] {
      const Prepared& files = prepared(row);
      evaluation->score(files.config, *files.work, record);
      accuracies_[key] = *record.accuracy;
    });
  });
}

}  // namespace infermeter
