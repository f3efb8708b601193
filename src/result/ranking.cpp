#include "result/ranking.hpp"

#include <algorithm>
#include <functional>

namespace infermeter {
namespace {

constexpr double plateau_share = 0.9;
constexpr size_t least_pairs = 3;

using Group = std::vector<size_t>;

// Groups one machine's measured rows whose cases are equal once `blur` has cleared what may differ.
std::vector<Group> group_rows(std::span<const Record> records,
                              const std::function<void(Case&)>& blur) {
  std::vector<std::pair<Case, std::string>> keys;
  std::vector<Group> groups;
  for (size_t row = 0; row < records.size(); ++row) {
    if (!records[row].summary) continue;
    std::pair key(records[row].point, records[row].machine);
    blur(key.first);
    const auto index = static_cast<size_t>(std::ranges::find(keys, key) - keys.begin());
    if (index == keys.size()) {
      keys.push_back(key);
      groups.emplace_back();
    }
    groups[index].push_back(row);
  }
  return groups;
}

}  // namespace

// Rows that ran side by side can be told apart even where the machine's drift widens both
// intervals.
bool is_slower(const Record& row, const Record& than) {
  // A few pairs can leave their ratio open where the rows' own intervals lie wholly apart.
  const auto& own = row.summary->latency.median.interval;
  const auto& other = than.summary->latency.median.interval;
  if (own && other && own->low > other->high) return true;
  const std::vector<double> pairs = paired_ratios(than.measurement, row.measurement);
  const Estimate ratio = pairs.size() >= least_pairs
                             ? estimate_typical(pairs)
                             : ratio_of(than.summary->latency.median, row.summary->latency.median);
  return Comparison{.ratio = ratio}.verdict() == Verdict::slower;
}

bool can_be_recommended(const Record& record) {
  // A precision that did not run is nothing to recommend.
  const bool is_other = record.conversion && record.effective &&
                        record.effective->precision != name_of(record.point.precision);
  return !record.has_large_error() && !record.is_speed_only() && !is_other;
}

std::vector<Group> find_rivals(std::span<const Record> records) {
  auto groups = group_rows(records, [](Case& key) {
    key = {.model = key.model, .batch = key.batch, .dims = key.dims, .streams = key.streams};
  });
  if (std::ranges::all_of(groups, [](const Group& group) { return group.size() == 1; }) &&
      std::ranges::none_of(records, [](const Record& record) { return record.work.has_value(); })) {
    groups = group_rows(records, [](Case& key) {
      key = {.batch = key.batch, .dims = key.dims, .streams = key.streams};
    });
  }
  std::erase_if(groups, [](const Group& group) { return group.size() < 2; });
  return groups;
}

std::vector<Rank> rank_records(const Result& result) {
  const std::vector<Record>& records = result.records;
  std::vector<Rank> ranks(records.size(), Rank::none);
  if (const auto& tuning = result.tuning; tuning && tuning->met) {
    for (const size_t row : tuning->ties) ranks.at(row) = Rank::tie;
    if (tuning->pick) ranks.at(*tuning->pick) = Rank::best;
  }
  if (!result.comparisons.empty() || result.tuning) return ranks;
  const auto time = [&](size_t row) { return records[row].summary->latency.median; };
  for (Group& group : find_rivals(records)) {
    std::erase_if(group, [&](size_t row) { return !can_be_recommended(records[row]); });
    if (group.empty()) continue;
    const size_t fastest = std::ranges::min(group, {}, [&](size_t row) { return time(row).value; });
    std::erase_if(group, [&](size_t row) { return is_slower(records[row], records[fastest]); });
    for (const size_t row : group) ranks[row] = group.size() == 1 ? Rank::best : Rank::tie;
  }
  return ranks;
}

std::vector<Plateau> find_plateaus(std::span<const Record> records) {
  const auto rate = [&](size_t row) { return records[row].samples_per_s(); };
  std::vector<Plateau> plateaus;
  for (Group& group : group_rows(records, [](Case& key) { key.batch = 0; })) {
    if (group.size() < 3) continue;
    std::ranges::sort(group, {}, [&](size_t row) { return records[row].point.batch; });
    const size_t peak = std::ranges::max(group, {}, rate);
    const size_t knee = *std::ranges::find_if(
        group, [&](size_t row) { return rate(row) >= plateau_share * rate(peak); });
    plateaus.push_back({knee, peak, knee != group.back()});
  }
  return plateaus;
}

}  // namespace infermeter
