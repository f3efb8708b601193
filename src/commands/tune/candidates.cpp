#include "commands/tune/candidates.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/signals.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "measure/scheduler.hpp"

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

}  // namespace

Candidates::Candidates(const TunePlan& plan, const Effort& effort)
    : runtimes_(plan.sweep->runtimes()),
      effort_(effort),
      batch_is_given_(plan.batch_is_given),
      planned_(rows_for_cases(*plan.sweep, plan.space.cases)),
      pipeline_(*plan.sweep, planned_),
      answers_(*plan.sweep) {}

// The file that is timed is the one that is saved. Where the search chose its batch, it must still
// take the original's.
void Candidates::convert(size_t row) {
  if (converted_.contains(row)) return;
  pipeline_.check_device(row);
  PreparedCase& prepared = pipeline_.convert(row, rows_[row]);
  WorkloadBuilder& builder = *planned_[row].model->builder;
  if (!batch_is_given_ && !builder.takes_batch(prepared.work->batch)) {
    if (builder.mixing_warning(prepared.work->batch)) {
      throw UnsupportedError(
          "the file mixes its samples in a batch, so one that keeps them apart is no drop-in; pass "
          "--batch to allow that");
    }
    const Model open = builder.batcher().rewrite(open_batch).model;
    // A conversion works on the open batch, and fixes only what it declares.
    Model model = prepared.converted ? load_onnx(prepared.config.model_path).model : open;
    model.graph.inputs = open.graph.inputs;
    model.graph.outputs = open.graph.outputs;
    prepared.config.model_path = prepared.converted.emplace(model, runtimes_.scratch()).path();
  }
  converted_.insert(row);
}

const PreparedCase& Candidates::prepared(size_t row) {
  convert(row);
  return pipeline_.prepare(row, rows_[row]);
}

void Candidates::set_aside(size_t row) {
  pipeline_.set_aside(row);
  converted_.erase(row);
}

// Prepares the row, unless its conversion changes nothing.
bool Candidates::is_worth_timing(size_t row) {
  convert(row);
  const Record& record = rows_[row];
  if (record.conversion && record.conversion->converted_nodes == 0) return false;
  prepared(row);
  return true;
}

void Candidates::verify(size_t row, const Effective& effective, const TensorMap& outputs) {
  if (!rows_[row].effective) pipeline_.verify(row, rows_[row], effective, outputs);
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
      all.histogram.count_in(bin) += count;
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
  if (record.accuracy) return true;
  const auto take = [&] {
    const PreparedCase& ready = prepared(row);
    if (!answers_.scores_calibration()) return pipeline_.score(row, record);
    record.accuracy = answers_.accuracy(model(row), ready, record);
  };
  return within(allowed, [&] { attempt(record, take); });
}

std::optional<Agreement> Candidates::compare(size_t row, std::optional<Seconds> allowed) {
  Record& record = rows_[row];
  for (const auto& [other, agreement] : agreements_) {
    if (computes_alike(record.point, rows_[other].point)) return agreement;
  }
  const auto take = [&] {
    agreements_[row] = answers_.agreement(model(row), prepared(row), record);
  };
  if (!within(allowed, [&] { attempt(record, take); })) return std::nullopt;
  return entry_or(agreements_, row, {});
}

}  // namespace infermeter
