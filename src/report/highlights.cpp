#include "report/highlights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/wording.hpp"
#include "result/gate.hpp"
#include "result/kernel_totals.hpp"

namespace infermeter {
namespace {

using Rows = std::vector<size_t>;
using Names = std::map<size_t, std::string>;
using Highlights = std::vector<Highlight>;

constexpr size_t most_of_a_kind = 40;
constexpr size_t most_named = 4;

std::string time_text(double ms) { return format_for_page(Unit::ms, ms); }
std::string ratio_text(double ratio) { return fmt::format("{:.{}f}", ratio, ratio < 2 ? 3 : 2); }

// Labels hold commas, so a list of them goes with semicolons.
std::string list_of(std::vector<std::string> names) {
  if (names.size() > most_named) {
    const size_t more = names.size() - most_named + 1;
    names.resize(most_named);
    names.back() = fmt::format("and {} more", more);
  }
  return join(names, "; ");
}

std::string list_of(const Names& names, const Rows& rows) {
  return list_of(map_list(rows, [&](size_t row) { return names.at(row); }));
}

class Writer {
 public:
  Writer(const Merged& merged, const Labels& labels)
      : merged_(merged), labels_(labels), records_(merged.all.records) {}

  Highlights gates() const {
    std::vector<Gate> sorted = merged_.gates;
    std::ranges::stable_sort(sorted, std::greater(), &Gate::outcome);
    return map_list(sorted, [](const Gate& gate) {
      return Highlight{
          fmt::format("Gate {} ({})", name_of(gate.outcome), describe_limits(gate.limits)),
          as_sentence(gate.reason)};
    });
  }

  Highlights tunings() const {
    Highlights found;
    for (const Tuning& tuning : merged_.tunings) {
      const std::string& finding = tuning.finding;
      const size_t stop = finding.find(". ");
      Highlight& made = found.emplace_back(Highlight{finding.substr(0, stop)});
      if (stop != std::string::npos) made.detail = finding.substr(stop + 2) + " ";
      if (!tuning.pick) continue;
      made.scope = labels_.of(*tuning.pick);
      made.detail += fmt::format("In row {}, a call takes {}.", *tuning.pick + 1,
                                 with_interval(time(*tuning.pick), time_text));
    }
    return found;
  }

  Highlights comparisons() const {
    const std::vector<Comparison> sorted = by_severity(merged_.comparisons);
    Highlights found = map_list(sorted, [&](const Comparison& each) { return verdict(each); });
    if (found.size() < 2) return found;
    const auto count = [&](Verdict which) {
      return std::ranges::count(sorted, which, &Comparison::verdict);
    };
    Highlight& first = found.front();
    first.detail = fmt::format("The worst case: {}. {}", first.headline, first.detail);
    first.headline = fmt::format(
        "B is slower than A in {} of {} cases, faster in {} and ties in {}", count(Verdict::slower),
        sorted.size(), count(Verdict::faster), count(Verdict::tie));
    if (const auto open = count(Verdict::undecided); open > 0)
      first.headline += fmt::format(", with {} undecided", open);
    return found;
  }

  Highlight check(const PredictionCheck& check) const {
    const auto errors =
        map_list(check.pairs, [](const auto& pair) { return 100 * std::abs(pair.error); });
    const Rows rows = map_list(check.pairs, &PredictionPair::predicted);
    const auto inside = std::ranges::count_if(check.pairs, &PredictionPair::is_inside);
    const std::string& machine = records_[check.pairs.front().measured].machine;
    const std::string& target = records_[rows.front()].prediction->target;
    Highlight made{.scope = labels_.shared_by(rows)};
    made.headline =
        fmt::format("{} {:.1f}% off the time measured on {}",
                    rows.size() == 1 ? "The prediction is" : "Predictions are typically",
                    median(errors), machine);
    if (rows.size() > 1) {
      made.detail = fmt::format("That is the median of {} cases, and the worst is {:.1f}%. ",
                                rows.size(), std::ranges::max(errors));
    }
    made.detail +=
        fmt::format("The 90% interval holds the measured time in {} of {}.", inside, rows.size());
    if (!check.same_device) {
      made.detail += fmt::format(
          " The profile stands for {}: unless {} is such a device, this compares two devices.",
          target.empty() ? "an unnamed device" : target, machine);
    }
    return made;
  }

  Highlight trade_off(const TradeOff& group) const {
    const auto top1 = [&](size_t row) { return records_[row].accuracy->top1(); };
    const auto names = labels_.tell_apart(group.rows);
    const auto figures = [&](size_t row) {
      return fmt::format("{} top-1 in {}", format_in(Unit::share, top1(row)),
                         time_text(time(row).value));
    };
    const size_t fastest = group.best.front();
    const size_t finest = std::ranges::max(group.best, {}, top1);
    Highlight made{.scope = labels_.shared_by(group.rows)};
    if (group.best.size() == 1) {
      made.headline =
          fmt::format("{} is the best trade-off: {}", names.at(finest), figures(finest));
    } else if (fastest == finest) {
      made.headline =
          fmt::format("{} rows tie as the best trade-off: {}", group.best.size(), figures(finest));
      made.detail = fmt::format("They are: {}. ", list_of(names, group.best));
    } else {
      made.headline =
          fmt::format("The best trade-offs run from {} to {}", figures(fastest), figures(finest));
      made.detail = fmt::format("The first is {}, and the second is {}. ", names.at(fastest),
                                names.at(finest));
    }
    made.detail += fmt::format("{} rows were scored on {} samples.", group.rows.size(),
                               records_[finest].accuracy->samples);
    made.detail += left_out(group.rows, fastest, names);
    return made;
  }

  Highlights searches() const {
    std::map<std::string, std::vector<Rivals>> by_machine;
    for (const Rivals& group : merged_.rivals) {
      if (!group.winners.empty()) by_machine[records_[group.rows.front()].machine].push_back(group);
    }
    Highlights found;
    Highlights singly;
    for (const auto& entry : by_machine) {
      const std::vector<Rivals>& groups = entry.second;
      if (groups.size() > 1) found.push_back(tally(groups));
      for (const Rivals& group : groups)
        (groups.size() > 1 ? singly : found).push_back(search(group));
    }
    append(found, singly);
    return found;
  }

  Highlights plateaus() const {
    return map_list(merged_.plateaus, [&](const Plateau& plateau) {
      auto [row, finding, figures] = describe_plateau(plateau, records_);
      finding.front() = 'T';
      return Highlight{finding, fmt::format("There it is {}.", figures), labels_.of(row)};
    });
  }

  Highlights operators() const {
    Highlights found;
    for (size_t row = 0; row < records_.size(); ++row) {
      const Record& record = records_[row];
      const double sum = total_of(record.kernels).sum.ms;
      if (record.prediction || sum <= 0) continue;
      const KernelRow top = totals_by_operator(record.kernels).front().sum;
      found.push_back({fmt::format("{} takes {:.0f}% of the time in kernels",
                                   shorten(printable(top.op), 60), 100 * top.ms / sum),
                       fmt::format("All kernels sum to {}.", time_text(sum)), labels_.of(row)});
      if (record.summary) {
        found.back().detail += fmt::format(" Without the profiler, a call takes {}.",
                                           with_interval(time(row), time_text));
      }
    }
    return found;
  }

  // The plain times of each machine, and of each profile, that has no ranked rows.
  Highlights times() const {
    std::set<std::string> ranked;
    for (const Rivals& group : merged_.rivals) {
      if (!group.winners.empty()) ranked.insert(records_[group.rows.front()].machine);
    }
    std::map<std::pair<bool, std::string>, Rows> places;
    for (size_t row = 0; row < records_.size(); ++row) {
      const Record& record = records_[row];
      if (merged_.sources[merged_.source_of[row]].has_verdicts) continue;
      if (record.prediction) {
        places[{true, record.prediction->profile}].push_back(row);
      } else if (record.summary && !ranked.contains(record.machine)) {
        places[{false, record.machine}].push_back(row);
      }
    }
    return map_list(places, [&](const auto& place) { return range(place.second); });
  }

 private:
  const Estimate& time(size_t row) const { return records_[row].time(); }

  std::string left_out(Rows rows, size_t winner, const Names& names) const {
    std::erase_if(rows, [&](size_t row) {
      return can_be_recommended(records_[row]) || time(row).value >= time(winner).value;
    });
    if (rows.empty()) return "";
    return fmt::format(" Quicker, but not to be recommended (see the warnings): {}.",
                       list_of(names, rows));
  }

  // Knowing the shapes is an advantage, which a reader should not take for the runtime's.
  std::string fixed_shapes(const Rows& rows, const Names& names) const {
    Rows fixed = rows;
    std::erase_if(fixed, [&](size_t row) {
      return !records_[row].effective || !records_[row].effective->fixed_shapes;
    });
    if (fixed.empty() || fixed.size() == rows.size()) return "";
    return fmt::format(" Only these were given fixed shapes: {}.", list_of(names, fixed));
  }

  Highlight verdict(const Comparison& comparison) const {
    const Rows rows = {comparison.a, comparison.b};
    const auto names = labels_.tell_apart(rows);
    const Verdict which = comparison.verdict();
    std::string relation = fmt::format("is {} than", name_of(which));
    if (which == Verdict::tie) relation = "cannot be told apart from";
    if (which == Verdict::undecided) relation = "is undecided against";
    return {
        comparison.mismatch.empty() ? fmt::format("B ({}) {} A ({})", names.at(comparison.b),
                                                  relation, names.at(comparison.a))
                                    : std::string(unlike_work_caveat),
        fmt::format(
            "B's time over A's is {}, {}: {} against {}. {}",
            with_interval(comparison.ratio, ratio_text), comparison.paired ? "paired" : "unpaired",
            time_text(time(comparison.b).value), time_text(time(comparison.a).value),
            as_sentence(describe_difference(comparison.difference)) + fixed_shapes(rows, names)),
        labels_.shared_by(rows)};
  }

  Highlight search(const Rivals& group) const {
    const auto& [rows, won, next] = group;
    const Names names = labels_.tell_apart(rows);
    const Estimate& best = time(won.front());
    Highlight made{.scope = labels_.shared_by(rows)};
    if (won.size() == 1) {
      made.headline =
          fmt::format("{} is the {}, at {} a call", names.at(won.front()),
                      next ? "fastest" : "only one to recommend", time_text(best.value));
      made.detail = fmt::format("A call takes {}.", with_interval(best, time_text));
    } else {
      made.headline = fmt::format("{} rows tie as the fastest, from {} a call", won.size(),
                                  time_text(best.value));
      made.detail = fmt::format("They cannot be told apart: {}.", list_of(names, won));
    }
    if (next) {
      made.detail += fmt::format(" The next ({}) takes {:.2f} times as long.", names.at(*next),
                                 time(*next).value / best.value);
    }
    made.detail += left_out(rows, won.front(), names) + fixed_shapes(rows, names);
    return made;
  }

  Highlight tally(const std::vector<Rivals>& groups) const {
    const auto [order, ties] = count_wins(groups, labels_);
    Rows all;
    std::vector<double> margins;
    const auto is_sound = [&](size_t row) { return can_be_recommended(records_[row]); };
    bool bars_rows = false;
    for (const auto& [rows, won, next] : groups) {
      if (next && won.size() == 1) margins.push_back(time(*next).value / time(won.front()).value);
      append(all, rows);
      bars_rows |= is_sound(won.front()) && !std::ranges::all_of(rows, is_sound);
    }
    const auto counts = map_list(order, [](const auto& entry) {
      return fmt::format("{} wins {}", entry.first, entry.second);
    });
    const bool has_leader = !order.empty() && 2 * order.front().second > std::ssize(groups);
    Highlight made{.scope = labels_.shared_by(all)};
    made.headline = has_leader ? fmt::format("{} is the fastest in {} of {} cases", order[0].first,
                                             order[0].second, groups.size())
                               : fmt::format("No one setting is the fastest in most of {} cases",
                                             groups.size());
    if (order.empty()) made.headline = fmt::format("The fastest rows tie in all {} cases", ties);
    made.detail = "A case is the same work at one size.";
    if (counts.size() > (has_leader ? 1U : 0U))
      made.detail += " Of these, " + list_of(counts) + ".";
    if (ties > 0) made.detail += " " + plural(ties, "case ends", "cases end") + " in a tie.";
    if (!margins.empty()) {
      made.detail += fmt::format(
          " The next row typically takes {:.2f} times as long as the winner.", median(margins));
    }
    if (bars_rows) {
      made.detail += " Rows that are not to be recommended cannot win; see the warnings.";
    }
    return made;
  }

  Highlight range(const Rows& rows) const {
    const auto ms = [&](size_t row) {
      return records_[row].prediction ? records_[row].prediction->ms : time(row).value;
    };
    const Record& first = records_[rows.front()];
    const auto [least, most] = std::ranges::minmax(rows, {}, ms);
    Highlight made{.scope = labels_.shared_by(rows)};
    made.headline = first.prediction ? "A call is predicted to take " : "A call takes ";
    const auto text = [&](size_t row) {
      const auto& prediction = records_[row].prediction;
      return (prediction && prediction->is_lower_bound() ? "at least " : "") + time_text(ms(row));
    };
    if (rows.size() > 1) {
      const Names names = labels_.tell_apart(rows);
      made.headline += fmt::format("from {} to {}", text(least), text(most));
      made.detail = fmt::format("Of {} rows, the first time is that of {}, and the second of {}.",
                                rows.size(), names.at(least), names.at(most));
    } else if (const auto& prediction = first.prediction) {
      made.headline += text(least);
      made.detail =
          prediction->is_lower_bound()
              ? "That is a lower bound, with no upper end."
              : fmt::format("The 90% interval is {} to {}.", time_text(prediction->interval.low),
                            time_text(prediction->interval.high));
    } else {
      made.headline += time_text(ms(least));
      if (first.accuracy)
        made.headline += ", at " + format_in(Unit::share, first.accuracy->top1()) + " top-1";
      made.detail = fmt::format("The median is {}.", with_interval(time(least), time_text));
    }
    if (first.prediction && !first.prediction->target.empty()) {
      made.detail += fmt::format(" The profile stands for {}.", first.prediction->target);
    }
    return made;
  }

  const Merged& merged_;
  const Labels& labels_;
  const std::vector<Record>& records_;
};

}  // namespace

std::string format_for_page(Unit unit, double value) {
  const std::string text = replace_all(format_in(unit, value), " us", " µs");
  return replace_all(replace_all(text, "e-0", "e-"), "e+0", "e+");
}

std::vector<Highlight> highlights_of(const Merged& merged, const Labels& labels) {
  const Writer writer(merged, labels);
  const Highlights checked =
      map_list(merged.checks, [&](const auto& each) { return writer.check(each); });
  Highlights traded;
  for (const TradeOff& group : merged.trade_offs) {
    if (group.by_top1 && !group.best.empty()) traded.push_back(writer.trade_off(group));
  }

  Highlights found;
  Highlights rest;
  for (const Highlights& kind :
       {writer.gates(), writer.tunings(), writer.comparisons(), checked, traded, writer.searches(),
        writer.plateaus(), writer.operators(), writer.times()}) {
    for (size_t index = 0; index < std::min(kind.size(), most_of_a_kind); ++index) {
      (index == 0 ? found : rest).push_back(kind[index]);
    }
  }
  append(found, rest);
  if (found.empty()) found.push_back({"No case has a time"});
  return found;
}

}  // namespace infermeter
