#include "result/prediction_checks.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/files.hpp"
#include "base/text.hpp"
#include "result/axes.hpp"
#include "result/merged.hpp"

namespace infermeter {
namespace {

std::vector<std::string> comparable_case(const Record& record) {
  const Case& asked = record.point;
  std::vector<std::string> point = {Path(asked.model).lexically_normal(),
                                    format_dim_sizes(asked.dims), format_gpu_flags(asked)};
  for (const Axis& axis : axes()) point.push_back(axis.as_run(record));
  return point;
}

// Sizes that were guessed may differ between two runs of one case.
bool may_be_fed_alike(const Record& a, const Record& b) {
  return a.inputs.empty() || b.inputs.empty() ||
         std::ranges::equal(a.inputs, b.inputs, {}, &InputRecord::shape, &InputRecord::shape);
}

bool is_target(const Prediction& prediction, const Record& measured, const Merged& merged) {
  std::string device = measured.effective ? measured.effective->gpu : "";
  const auto machine = std::ranges::find(merged.machines, measured.machine, &Machine::name);
  if (device.empty() && machine != merged.machines.end() && machine->environment) {
    device = machine->environment->cpu;
  }
  return !device.empty() && contains(prediction.target, device);
}

}  // namespace

std::vector<PredictionCheck> find_prediction_checks(const Merged& merged) {
  const std::vector<Record>& records = merged.all.records;
  std::map<std::tuple<bool, std::string, std::string, std::string>, PredictionCheck> checks;
  const auto add = [&](size_t predicted, size_t measured, const Estimate& ms) {
    const Prediction& prediction = *records[predicted].prediction;
    if (prediction.ms <= 0 || ms.value <= 0) return;
    const bool same = predicted == measured || is_target(prediction, records[measured], merged);
    auto& check = checks[{!same, prediction.profile, prediction.target, records[measured].machine}];
    check.same_device = same;
    const auto [low, high] = prediction.interval;
    check.pairs.push_back({predicted, measured, ms, prediction.error_against(ms.value),
                           low <= ms.value && ms.value <= high});
  };

  const auto time = [&](size_t row) { return records[row].summary->latency.median; };
  std::vector<std::vector<std::string>> cases(records.size());
  std::ranges::transform(records, cases.begin(), comparable_case);
  for (size_t row = 0; row < records.size(); ++row) {
    const Record& record = records[row];
    if (!record.prediction) continue;
    if (const auto& checked = record.prediction->checked_ms; checked || record.summary) {
      add(row, row, checked ? *checked : time(row));
      continue;
    }
    std::map<std::string, size_t> twins;  // by machine
    for (size_t other = 0; other < records.size(); ++other) {
      const Record& twin = records[other];
      if (twin.summary && !twin.prediction && cases[other] == cases[row] &&
          may_be_fed_alike(record, twin)) {
        size_t& surest = twins.try_emplace(twin.machine, other).first->second;
        if (time(other).relative_width() < time(surest).relative_width()) surest = other;
      }
    }
    for (const auto& twin : twins) add(row, twin.second, time(twin.second));
  }

  std::vector<PredictionCheck> found;
  found.reserve(checks.size());
  for (auto& entry : checks) found.push_back(std::move(entry.second));
  return found;
}

}  // namespace infermeter
