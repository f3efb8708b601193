#include "result/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "result/axes.hpp"

namespace infermeter {
namespace {

constexpr double plateau_share = 0.9;
constexpr size_t least_pairs = 3;

using Group = std::vector<size_t>;

// Groups one machine's measured rows that have the same key.
std::vector<Group> group_rows(std::span<const Record> records, const auto& key_of) {
  std::map<std::tuple<Case, std::string, int64_t>, size_t> indices;
  std::vector<Group> groups;
  for (size_t row = 0; row < records.size(); ++row) {
    const Record& record = records[row];
    // Rows that each found their own rate were not timed on the same work.
    if (!record.summary || record.point.rate == highest_rate) continue;
    const auto [entry, is_new] =
        indices.try_emplace({key_of(record), record.machine, record.variant}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(row);
  }
  return groups;
}

// Files that are judged against one source are forms of one model, as that source itself is.
class Originals {
 public:
  explicit Originals(std::span<const Record> records) {
    for (const Record& record : records) sources_.insert(record.digests.source);
    sources_.erase("");
  }
  std::string of(const Record& record) const {
    const Digests& digests = record.digests;
    if (!digests.source.empty()) return digests.source;
    return sources_.contains(digests.model) ? digests.model : record.point.model;
  }

 private:
  std::set<std::string> sources_;
};

Case size_of_work(const Record& record) {
  Case size = workload_of(record.point);
  size.model.clear();
  return size;
}

Case without_batch(const Record& record) {
  Case rest = record.point;
  rest.batch = 0;
  return rest;
}

bool has_known_flaw(const Record& record) {
  // A precision that did not run is nothing to recommend.
  const bool is_other = record.conversion && record.effective &&
                        record.effective->precision != name_of(record.point.precision);
  return record.has_large_error() || record.is_speed_only() || is_other;
}

Rivals rank_group(Group rows, std::span<const Record> records) {
  Rivals rivals{rows};
  // Ways to run one unchecked file leave the same unknown, so speed alone can choose among them.
  const Case& first = records[rows.front()].point;
  const bool are_equally_unknown = std::ranges::all_of(rows, [&](size_t row) {
    const Record& record = records[row];
    return !record.unchecked.empty() && record.point.model == first.model &&
           record.point.precision == first.precision;
  });
  std::erase_if(rows, [&](size_t row) {
    return are_equally_unknown ? has_known_flaw(records[row]) : !can_be_recommended(records[row]);
  });
  std::ranges::stable_sort(rows, {}, [&](size_t row) { return records[row].time().value; });
  for (const size_t row : rows) {
    if (!is_slower(records[row], records[rows.front()])) {
      rivals.winners.push_back(row);
    } else if (!rivals.runner_up) {
      rivals.runner_up = row;
    }
  }
  return rivals;
}

// Older results have no digest of their data set, and then the count of each label stands for it.
std::string data_of(const Record& record) {
  const Accuracy& accuracy = *record.accuracy;
  std::string text = fmt::format("{} {}", record.digests.data, accuracy.samples);
  for (const ClassScore& score : accuracy.classes) {
    if (score.samples > 0) text += fmt::format(" {}:{}", score.label, score.samples);
  }
  return text;
}

double quality(const Record& record) {
  return record.accuracy ? record.accuracy->top1()
                         : -std::max(record.error->rel_l2, rounding_error);
}

// Of rows that go from the fastest, those that no other beats. A row is tested against only the
// first few of its quality, which are the likeliest to be surely faster.
Group unbeaten(Group rows, std::span<const Record> records) {
  constexpr size_t most_rivals = 32;
  std::erase_if(rows, [&](size_t row) { return !can_be_recommended(records[row]); });
  std::ranges::stable_sort(rows, {}, [&](size_t row) {
    return std::pair(records[row].time().value, -quality(records[row]));
  });
  Group best;
  Group finest;  // so far
  for (const size_t row : rows) {
    const Record& record = records[row];
    if (!finest.empty() && quality(record) < quality(records[finest.front()])) continue;
    if (!finest.empty() && quality(record) > quality(records[finest.front()])) finest.clear();
    if (std::ranges::none_of(finest,
                             [&](size_t rival) { return is_slower(record, records[rival]); }))
      best.push_back(row);
    if (finest.size() < most_rivals) finest.push_back(row);
  }
  return best;
}

// `rows` go from the smallest batch.
Course course_of(const Group& rows, size_t knee, size_t peak, std::span<const Record> records) {
  // At the ends of their intervals, a level's rows may be this far apart.
  constexpr double most_hidden_gain = 1.5;
  const auto bounds = [&](size_t row) {
    return records[row].throughput().interval.value_or(Interval{0, INFINITY});
  };
  const size_t last = rows.back();
  const auto is_below_last = [&](size_t row) { return bounds(row).high < bounds(last).low; };
  if (knee == last)
    return std::all_of(rows.begin(), rows.end() - 1, is_below_last) ? Course::rises
                                                                    : Course::unclear;
  if (records[last].samples_per_s() < plateau_share * records[peak].samples_per_s() &&
      bounds(last).high < bounds(peak).low)
    return Course::falls;
  return bounds(last).high <= most_hidden_gain * bounds(knee).low ? Course::levels
                                                                  : Course::unclear;
}

}  // namespace

std::string_view name_of(Rank rank) {
  return rank == Rank::none ? "" : (rank == Rank::best ? "best" : "tie");
}

// Rows that ran side by side can be told apart even where the machine's drift widens both
// intervals.
bool is_slower(const Record& row, const Record& than) {
  // A few pairs can leave their ratio open where the rows' own intervals lie wholly apart.
  const auto& own = row.time().interval;
  const auto& other = than.time().interval;
  if (own && other && own->low > other->high) return true;
  const std::vector<double> pairs = paired_ratios(than.measurement, row.measurement);
  const Estimate ratio =
      pairs.size() >= least_pairs ? estimate_typical(pairs) : ratio_of(than.time(), row.time());
  return Comparison{.ratio = ratio}.verdict() == Verdict::slower;
}

bool can_be_recommended(const Record& record) {
  return !has_known_flaw(record) && record.unchecked.empty();
}

std::vector<Rivals> find_rivals(std::span<const Record> records) {
  const Originals originals(records);
  auto groups = group_rows(records, [&](const Record& record) {
    Case work = workload_of(record.point);
    work.model = originals.of(record);
    return work;
  });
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
    plateaus.push_back({knee, peak, group.back(), course_of(group, knee, peak, records)});
  }
  return plateaus;
}

std::vector<TradeOff> find_trade_offs(std::span<const Record> records) {
  using Key = std::tuple<std::string, bool, std::string, decltype(Case::dims), Case>;
  const Originals originals(records);
  std::map<Key, std::vector<size_t>> groups;
  for (size_t row = 0; row < records.size(); ++row) {
    const Record& record = records[row];
    if (!record.summary || record.prediction || record.point.rate == highest_rate ||
        (!record.accuracy && !record.error))
      continue;
    const Case size = size_of_work(record);
    const std::string task = record.accuracy
                                 ? data_of(record)
                                 : fmt::format("{} {}", originals.of(record), record.variant);
    groups[{record.machine, !record.accuracy, task, size.dims, size}].push_back(row);
  }

  std::vector<TradeOff> found;
  for (auto& group : groups) {
    std::vector<size_t>& rows = group.second;
    const Record& first = records[rows.front()];
    const bool has_one_form = std::ranges::all_of(rows, [&](size_t row) {
      const Case& point = records[row].point;
      return point.precision == first.point.precision && point.model == first.point.model;
    });
    if (rows.size() < 2 || (!first.accuracy && has_one_form)) continue;
    std::ranges::stable_sort(rows, {}, [&](size_t row) { return records[row].time().value; });
    found.push_back({first.accuracy.has_value(), rows, unbeaten(rows, records)});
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
