#include "result/ranking.hpp"

#include <algorithm>
#include <map>

#include "result/axes.hpp"

namespace infermeter {
namespace {

constexpr double plateau_share = 0.9;
constexpr size_t least_pairs = 3;

using Group = std::vector<size_t>;

// Groups one machine's measured rows whose cases have the same key.
std::vector<Group> group_rows(std::span<const Record> records, Case (*key_of)(const Case&)) {
  std::map<std::pair<Case, std::string>, size_t> indices;
  std::vector<Group> groups;
  for (size_t row = 0; row < records.size(); ++row) {
    const Record& record = records[row];
    if (!record.summary) continue;
    const auto [entry, is_new] =
        indices.try_emplace({key_of(record.point), record.machine}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(row);
  }
  return groups;
}

Case size_of_work(const Case& point) {
  Case size = workload_of(point);
  size.model.clear();
  return size;
}

Case without_batch(const Case& point) {
  Case rest = point;
  rest.batch = 0;
  return rest;
}

Rivals rank_group(Group rows, std::span<const Record> records) {
  Rivals rivals{rows};
  std::erase_if(rows, [&](size_t row) { return !can_be_recommended(records[row]); });
  std::ranges::stable_sort(rows, {},
                           [&](size_t row) { return records[row].summary->latency.median.value; });
  for (const size_t row : rows) {
    if (!is_slower(records[row], records[rows.front()])) {
      rivals.winners.push_back(row);
    } else if (!rivals.runner_up) {
      rivals.runner_up = row;
    }
  }
  return rivals;
}

}  // namespace

std::string_view name_of(Rank rank) {
  return rank == Rank::none ? "" : (rank == Rank::best ? "best" : "tie");
}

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

std::vector<Rivals> find_rivals(std::span<const Record> records) {
  auto groups = group_rows(records, workload_of);
  if (std::ranges::all_of(groups, [](const Group& group) { return group.size() == 1; }) &&
      std::ranges::none_of(records, [](const Record& record) { return record.work.has_value(); })) {
    groups = group_rows(records, size_of_work);
  }
  std::vector<Rivals> found;
  for (Group& group : groups) {
    if (group.size() > 1) found.push_back(rank_group(std::move(group), records));
  }
  return found;
}

std::vector<Rank> rank_rivals(std::span<const Rivals> groups, size_t rows) {
  std::vector<Rank> ranks(rows, Rank::none);
  for (const Rivals& group : groups) {
    for (const size_t row : group.winners)
      ranks[row] = group.winners.size() == 1 ? Rank::best : Rank::tie;
  }
  return ranks;
}

std::vector<Rank> rank_records(const Result& result) {
  const size_t rows = result.records.size();
  if (!result.has_verdicts()) return rank_rivals(find_rivals(result.records), rows);
  std::vector<Rank> ranks(rows, Rank::none);
  if (const auto& tuning = result.tuning; tuning && tuning->met) {
    for (const size_t row : tuning->ties) ranks.at(row) = Rank::tie;
    if (tuning->pick) ranks.at(*tuning->pick) = Rank::best;
  }
  return ranks;
}

std::vector<Plateau> find_plateaus(std::span<const Record> records) {
  const auto rate = [&](size_t row) { return records[row].samples_per_s(); };
  std::vector<Plateau> plateaus;
  for (Group& group : group_rows(records, without_batch)) {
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
