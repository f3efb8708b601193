#include "result/merged.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/axes.hpp"
#include "result/variants.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// Past the largest turn that a result file may hold.
constexpr int64_t turns_per_source = int64_t{1} << 41;

// Containers and cloud images share host names, so a name alone does not identify a machine.
bool is_same_machine(const Environment& a, const Environment& b) {
  const auto identity = [](const Environment& e) {
    return std::tie(e.host, e.cpu, e.architecture, e.instruction_sets, e.logical_cpus,
                    e.usable_cpus);
  };
  return !(a.host.empty() && a.cpu.empty()) && identity(a) == identity(b) && a.has_quota_of(b);
}

std::string add_machine(std::vector<Machine>& machines, const Environment& environment) {
  for (const Machine& known : machines) {
    if (known.environment && is_same_machine(*known.environment, environment)) return known.name;
  }
  const std::string host = environment.host.empty() ? "unnamed machine" : environment.host;
  std::string name = host;
  for (int number = 2; has(machines, name, &Machine::name); ++number) {
    name = fmt::format("{} ({})", host, number);
  }
  machines.push_back({name, environment});
  return name;
}

bool was_measured(const Record& record) {
  return record.summary || (record.prediction && record.prediction->checked_ms);
}

void name_machines(Result& result, std::vector<Machine>& machines) {
  const bool only_predicts =
      result.has_predictions() && std::ranges::none_of(result.records, was_measured);
  std::string own;
  for (Record& record : result.records) {
    if (only_predicts || (record.prediction && !was_measured(record))) {
      record.machine.clear();
    } else if (record.machine.empty() || record.machine == result.environment.host) {
      if (own.empty()) own = add_machine(machines, result.environment);
      record.machine = own;
    } else if (!has(machines, record.machine, &Machine::name)) {
      machines.push_back({record.machine, std::nullopt});
    }
  }
}

// Moves the numbers of `row 3` and `rows 4, 5` on by `offset`.
std::string renumber_rows(const std::string& text, size_t offset) {
  std::vector<std::string> words = split(text, " ");
  bool is_due = false;
  bool is_list = false;
  for (std::string& word : words) {
    const size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
    if (const auto number = parse_int(word.substr(0, digits)); is_due && number) {
      word.replace(0, digits, std::to_string(static_cast<size_t>(*number) + offset));
      is_due = is_list && word.ends_with(',');
    } else {
      is_list = word == "rows";
      is_due = is_list || word == "row";
    }
  }
  return join(words, " ");
}

void add_findings(Merged& merged, const Result& result, size_t first_row) {
  for (Comparison comparison : result.comparisons) {
    comparison.a += first_row;
    comparison.b += first_row;
    merged.comparisons.push_back(comparison);
  }
  if (!result.has_verdicts()) {
    for (const auto& [knee, peak, last, course] : find_plateaus(result.records))
      merged.plateaus.push_back({first_row + knee, first_row + peak, first_row + last, course});
  }
  if (result.gate) {
    merged.gates.emplace_back(*result.gate).reason = renumber_rows(result.gate->reason, first_row);
  }
  if (!result.tuning) return;
  Tuning& tuning = merged.tunings.emplace_back(*result.tuning);
  tuning.finding = renumber_rows(tuning.finding, first_row);
  if (tuning.pick) *tuning.pick += first_row;
  if (tuning.baseline) *tuning.baseline += first_row;
  for (size_t& row : tuning.ties) row += first_row;
}

// The rows that are ranked. A profile repeats a case that a sweep has measured, and is no rival to
// it.
std::vector<size_t> open_rows(const Merged& merged) {
  const std::vector<Record>& records = merged.all.records;
  const auto case_of = [](const Record& row) {
    return std::tie(row.point, row.machine, row.variant);
  };
  std::set<decltype(case_of(records.front()))> swept;
  for (const Record& record : records) {
    if (record.summary && record.kernels.empty()) swept.insert(case_of(record));
  }
  std::vector<size_t> rows;
  for (size_t row = 0; row < records.size(); ++row) {
    const Record& record = records[row];
    if (!merged.sources[merged.source_of[row]].has_verdicts && !record.prediction &&
        (record.kernels.empty() || !swept.contains(case_of(record))))
      rows.push_back(row);
  }
  return rows;
}

void rank(Merged& merged) {
  std::vector<Record>& records = merged.all.records;
  // They are lent to a list in which the others are blank, as a copy would double the memory.
  const std::vector<size_t> rows = open_rows(merged);
  std::vector<Record> open(records.size());
  for (const size_t row : rows) open[row] = std::move(records[row]);
  merged.rivals = find_rivals(open);
  for (const size_t row : rows) records[row] = std::move(open[row]);
  merged.ranks = rank_rivals(merged.rivals, records.size());

  const auto spans_files = [&](const Rivals& group) {
    return merged.source_of[group.rows.front()] != merged.source_of[group.rows.back()];
  };
  if (std::ranges::any_of(merged.rivals, spans_files)) merged.all.warn(warning::separate_runs);
}

std::vector<std::string> comparable_case(const Record& record) {
  const Case& asked = record.point;
  std::vector<std::string> point = {Path(asked.model).lexically_normal(),
                                    format_dim_sizes(asked.dims), format_gpu_flags(asked),
                                    format_input_shapes(asked)};
  for (const Axis& axis : axes()) point.push_back(axis.as_run(record));
  return point;
}

// Sizes that were guessed may differ between two runs of one case.
bool may_be_fed_alike(const Record& a, const Record& b) {
  return a.inputs.empty() || b.inputs.empty() ||
         std::ranges::equal(a.inputs, b.inputs, {}, &InputRecord::shape, &InputRecord::shape);
}

bool may_be_one_model(const Record& a, const Record& b) {
  return a.digests.model.empty() || b.digests.model.empty() || a.digests.model == b.digests.model;
}

bool is_target(const Prediction& prediction, const Record& measured, const Merged& merged) {
  std::string device = measured.effective ? measured.effective->gpu : "";
  const auto machine = std::ranges::find(merged.machines, measured.machine, &Machine::name);
  if (device.empty() && machine != merged.machines.end() && machine->environment) {
    device = machine->environment->cpu;
  }
  return !device.empty() && contains(prediction.target, device);
}

// A row that holds both times pairs with itself. Any other prediction pairs, on each machine, with
// the row of its case that has the narrowest interval.
std::vector<PredictionCheck> find_prediction_checks(const Merged& merged) {
  const std::vector<Record>& records = merged.all.records;
  std::map<std::tuple<bool, std::string, std::string, std::string>, PredictionCheck> checks;
  const auto add = [&](size_t predicted, size_t measured, const Estimate& ms) {
    const Prediction& prediction = *records[predicted].prediction;
    if (prediction.is_lower_bound() || prediction.ms <= 0 || ms.value <= 0) return;
    const bool same = predicted == measured || is_target(prediction, records[measured], merged);
    auto& check = checks[{!same, prediction.profile, prediction.target, records[measured].machine}];
    check.same_device = same;
    const auto [low, high] = prediction.interval;
    check.pairs.push_back({predicted, measured, ms, prediction.error_against(ms.value),
                           low <= ms.value && ms.value <= high});
  };

  const auto time = [&](size_t row) { return records[row].time(); };
  std::map<std::vector<std::string>, std::vector<size_t>> measured_rows;  // by case
  for (size_t row = 0; row < records.size(); ++row) {
    if (records[row].summary && !records[row].prediction)
      measured_rows[comparable_case(records[row])].push_back(row);
  }
  for (size_t row = 0; row < records.size(); ++row) {
    const Record& record = records[row];
    if (!record.prediction) continue;
    if (const auto& checked = record.prediction->checked_ms; checked || record.summary) {
      add(row, row, checked ? *checked : time(row));
      continue;
    }
    std::map<std::string, size_t> twins;  // by machine
    for (const size_t other : measured_rows[comparable_case(record)]) {
      const Record& twin = records[other];
      if (may_be_fed_alike(record, twin) && may_be_one_model(record, twin)) {
        size_t& surest = twins.try_emplace(twin.machine, other).first->second;
        if (time(other).relative_width() < time(surest).relative_width()) surest = other;
      }
    }
    for (const auto& twin : twins) add(row, twin.second, time(twin.second));
  }
  return map_list(checks, [](const auto& entry) { return entry.second; });
}

}  // namespace

Merged merge_results(std::vector<NamedResult> results) {
  Merged merged;
  for (auto& [name, result] : results) {
    const size_t source = merged.sources.size();
    const size_t first_row = merged.all.records.size();
    merged.sources.push_back({name, result.command, result.environment, first_row,
                              result.records.size(), result.has_verdicts()});
    name_machines(result, merged.machines);
    add_findings(merged, result, first_row);

    if (!result.complete()) result.warn(warning::unfinished);
    for (Warning warning : result.warnings) {
      if (results.size() > 1) warning.text.insert(0, name + ": ");
      merged.all.warnings.add(std::move(warning));
    }
    for (Record& record : result.records) {
      for (Observation& seen : record.measurement.observations) {
        seen.turn += static_cast<int64_t>(source) * turns_per_source;
      }
      merged.all.records.push_back(std::move(record));
      merged.source_of.push_back(source);
    }
  }
  number_variants(merged);
  rank(merged);
  merged.trade_offs = find_trade_offs(merged.all.records);
  if (merged.all.has_predictions()) merged.checks = find_prediction_checks(merged);
  return merged;
}

}  // namespace infermeter
