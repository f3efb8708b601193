#include <algorithm>
#include <tuple>
#include <utility>

#include "base/lists.hpp"
#include "result/warning_kinds.hpp"
#include "tune/search.hpp"

namespace infermeter {
namespace {

// The fewest that give an interval, even past the budget.
constexpr int least_turns = 3;
constexpr int usual_turns = 7;
constexpr int most_turns = 12;
constexpr double tight_width = 0.02;
constexpr double widest_tie = 1.05;
// Several rivals and several looks give equals more chances to beat the baseline. So only the first
// rival, at the last look, meets the plain 95% interval; the rest meet one this much wider.
constexpr double caution = 1.6;
// The final ends early only on far more proof of the tail than it needs at the end of its budget.
// Otherwise it would stop at the first lucky look.
constexpr double early_doubt = 0.001;

bool meets(const Search& search, size_t row) {
  return !search.objection(row) &&
         search.criteria.judge_tail(search.rows[row]) == GateOutcome::passed;
}

bool may_meet(const Search& search, size_t row, double doubt = 0.05) {
  return !search.objection(row) &&
         search.criteria.judge_tail(search.rows[row], doubt) == GateOutcome::undecided;
}

// The order was fixed before these figures were taken. A later row must prove itself against an
// earlier one, so that the luckiest of several equals is not reported as a gain.
std::optional<size_t> choose(const Search& search, const Rows& finalists, bool is_last_look) {
  bool has_plain_test = is_last_look;
  std::optional<size_t> pick;
  for (const size_t row : finalists) {
    if (!meets(search, row)) continue;
    if (!pick) {
      pick = row;
      continue;
    }
    const bool is_plain = std::exchange(has_plain_test, false) || pick != search.baseline;
    if (search.criteria.beats(search.rows[row], search.rows[*pick], is_plain ? 1 : caution))
      pick = row;
  }
  return pick;
}

size_t nearest(const Search& search, const Rows& finalists) {
  return std::ranges::min(finalists, {}, [&](size_t row) {
    const Record& record = search.rows[row];
    const double error = record.has_large_error() ? record.error->rel_l2 : 0;
    return std::tuple(!may_meet(search, row), error, search.criteria.lateness(record));
  });
}

// Whether more turns are unlikely to change whether the baseline is kept.
bool is_settled(const Search& search, const Rows& finalists) {
  const size_t first = finalists.front();
  if (choose(search, finalists, false) != first) return true;
  return std::ranges::all_of(finalists, [&](size_t row) {
    const Estimate gain = search.criteria.gain(search.rows[row], search.rows[first]);
    return !meets(search, row) || gain.relative_width() <= tight_width ||
           (gain.interval && gain.interval->high < 1 + tight_width);
  });
}

bool lacks_calls(const Search& search, const Rows& finalists) {
  return std::ranges::any_of(finalists, [&](size_t row) {
    return search.rows[row].measurement.calls() < search.least_calls ||
           (search.criteria.percentile < 100 && may_meet(search, row, early_doubt));
  });
}

void time_afresh(Search& search, Rows& finalists) {
  const auto drop_failed = [&] {
    std::erase_if(finalists, [&](size_t row) { return !search.is_measured(row); });
  };
  drop_failed();
  for (const size_t row : finalists) search.rows[row].measurement = {};
  for (int turns = 1; !finalists.empty(); ++turns) {
    const Seconds start = search.hooks.spent();
    search.hooks.observe(finalists, std::nullopt);
    drop_failed();
    if (turns < least_turns || finalists.empty()) continue;
    if (search.hooks.spent() - start > search.left_until(1)) break;
    if (turns < usual_turns || lacks_calls(search, finalists)) continue;
    if (turns >= most_turns || is_settled(search, finalists)) break;
  }
}

void annotate(Search& search, const Rows& finalists) {
  const Criteria& criteria = search.criteria;
  for (size_t row = 0; row < search.rows.size(); ++row) {
    Record& record = search.rows[row];
    if (!search.is_measured(row)) continue;
    if (const auto objection = search.objection(row)) record.warn(warning::ruled_out, *objection);
    if (search.unjudged.contains(row)) record.warn(warning::not_scored);
    if (!has(finalists, row)) {
      record.warn(warning::dropped_early);
    } else if (criteria.judge_tail(record) == GateOutcome::failed) {
      record.warn(warning::over_latency, criteria.percentile);
    } else if (criteria.judge_tail(record) == GateOutcome::undecided) {
      record.warnings.add(criteria.describe_doubt(record));
    }
  }
}

}  // namespace

Tuning hold_final(Search& search, Rows finalists) {
  const Criteria& criteria = search.criteria;
  for (const size_t row : finalists) search.judge(row);
  time_afresh(search, finalists);
  search.finalists = finalists;
  if (search.baseline && !search.is_measured(*search.baseline)) search.baseline.reset();
  Tuning tuning{.goal = criteria.goal == Goal::latency ? "latency" : "throughput",
                .pick = choose(search, finalists, true),
                .baseline = search.baseline};
  tuning.met = tuning.pick.has_value();
  annotate(search, finalists);
  if (finalists.empty()) return tuning;
  if (!tuning.met) tuning.pick = nearest(search, finalists);
  tuning.undecided = may_meet(search, *tuning.pick);

  const Record& pick = search.rows[*tuning.pick];
  if (tuning.baseline) {
    tuning.gain = tuning.pick == tuning.baseline
                      ? Estimate{1}
                      : criteria.gain(pick, search.rows[*tuning.baseline]);
  }
  for (const size_t row : finalists) {
    if (!tuning.met || row == tuning.pick || !meets(search, row) ||
        criteria.beats(pick, search.rows[row]))
      continue;
    const auto interval = criteria.gain(pick, search.rows[row]).interval;
    const bool is_tie = interval && interval->low >= 1 / widest_tie && interval->high <= widest_tie;
    (is_tie ? tuning.ties : search.unsettled).push_back(row);
  }
  return tuning;
}

}  // namespace infermeter
