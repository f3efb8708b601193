#include "result/trade_offs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "result/axes.hpp"
#include "result/ranking.hpp"

namespace infermeter {
namespace {

// A result does not name its data set, so the count of each label stands for it.
std::string labels_of(const Accuracy& accuracy) {
  std::string text = std::to_string(accuracy.samples);
  for (const ClassScore& score : accuracy.classes) {
    if (score.samples > 0) text += fmt::format(" {}:{}", score.label, score.samples);
  }
  return text;
}

double quality(const Record& record) {
  return record.accuracy ? record.accuracy->top1()
                         : -std::max(record.error->rel_l2, rounding_error);
}

double time_ms(const Record& record) { return record.summary->latency.median.value; }

bool beats(const Record& rival, const Record& record) {
  if (!can_be_recommended(rival) || quality(rival) < quality(record)) return false;
  return (quality(rival) > quality(record) && time_ms(rival) <= time_ms(record)) ||
         is_slower(record, rival);
}

}  // namespace

std::vector<TradeOff> find_trade_offs(std::span<const Record> records) {
  using Key = std::tuple<std::string, bool, std::string, decltype(Case::dims), Case>;
  std::map<Key, std::vector<size_t>> groups;
  for (size_t row = 0; row < records.size(); ++row) {
    const Record& record = records[row];
    if (!record.summary || record.prediction || (!record.accuracy && !record.error)) continue;
    Case size = workload_of(record.point);
    const std::string model = std::exchange(size.model, "");
    const std::string task = record.accuracy ? labels_of(*record.accuracy) : model;
    groups[{record.machine, !record.accuracy, task, size.dims, size}].push_back(row);
  }

  std::vector<TradeOff> found;
  for (auto& group : groups) {
    std::vector<size_t>& rows = group.second;
    const Record& first = records[rows.front()];
    const bool has_one_precision = std::ranges::all_of(
        rows, [&](size_t row) { return records[row].point.precision == first.point.precision; });
    if (rows.size() < 2 || (!first.accuracy && has_one_precision)) continue;
    std::ranges::stable_sort(rows, {}, [&](size_t row) { return time_ms(records[row]); });
    TradeOff& trade_off = found.emplace_back(TradeOff{first.accuracy.has_value(), rows});
    std::ranges::copy_if(rows, std::back_inserter(trade_off.best), [&](size_t row) {
      return can_be_recommended(records[row]) && std::ranges::none_of(rows, [&](size_t rival) {
               return rival != row && beats(records[rival], records[row]);
             });
    });
  }
  return found;
}

Estimate estimate_top1(const Accuracy& accuracy) {
  constexpr double z = 1.959964;
  const auto count = static_cast<double>(accuracy.samples);
  const double share = accuracy.top1();
  const double pull = z * z / count;
  const double centre = (share + pull / 2) / (1 + pull);
  const double half = z * std::sqrt((share * (1 - share) + pull / 4) / count) / (1 + pull);
  return {share,
          Interval{std::clamp(centre - half, 0.0, share), std::clamp(centre + half, share, 1.0)}};
}

}  // namespace infermeter
