#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "tune/contest.hpp"

namespace infermeter {
namespace {

// The fewest that give an interval, even past the budget.
constexpr int least_turns = 3;
constexpr int usual_turns = 7;
constexpr int most_turns = 12;
constexpr double tight_width = 0.02;
// Several rivals and several looks give equals more chances to beat the baseline. So only the first
// rival, at the last look, meets the plain 95% interval; the rest meet one this much wider.
constexpr double caution = 1.6;
// The final ends early only on far more proof of the tail than it needs at the end of its budget.
// Otherwise it would stop at the first lucky look.
constexpr double early_doubt = 0.001;

bool meets(const Contest& contest, size_t row) {
  return !contest.objection(row) &&
         contest.criteria.judge_tail(contest.rows[row]) == GateOutcome::passed;
}

bool may_meet(const Contest& contest, size_t row, double doubt = 0.05) {
  return !contest.objection(row) &&
         contest.criteria.judge_tail(contest.rows[row], doubt) == GateOutcome::undecided;
}

// The order was fixed before these figures were taken. A later row must prove itself against an
// earlier one, so that the luckiest of several equals is not reported as a gain.
std::optional<size_t> choose(const Contest& contest, const Rows& finalists, bool is_last_look) {
  bool has_plain_test = is_last_look;
  std::optional<size_t> pick;
  for (const size_t row : finalists) {
    if (!meets(contest, row)) continue;
    if (!pick) {
      pick = row;
      continue;
    }
    const bool is_plain = std::exchange(has_plain_test, false) || pick != contest.baseline;
    if (contest.criteria.beats(contest.rows[row], contest.rows[*pick], is_plain ? 1 : caution))
      pick = row;
  }
  return pick;
}

size_t nearest(const Contest& contest, const Rows& finalists) {
  return std::ranges::min(finalists, {}, [&](size_t row) {
    const Record& record = contest.rows[row];
    const double error = record.has_large_error() ? record.error->rel_l2 : 0;
    return std::tuple(!may_meet(contest, row), error, contest.criteria.lateness(record));
  });
}

// Whether more turns are unlikely to change whether the baseline is kept.
bool is_settled(const Contest& contest, const Rows& finalists) {
  const size_t first = finalists.front();
  if (choose(contest, finalists, false) != first) return true;
  return std::ranges::all_of(finalists, [&](size_t row) {
    const Estimate gain = contest.criteria.gain(contest.rows[row], contest.rows[first]);
    return !meets(contest, row) || gain.relative_width() <= tight_width ||
           (gain.interval && gain.interval->high < 1 + tight_width);
  });
}

bool lacks_calls(const Contest& contest, const Rows& finalists) {
  return std::ranges::any_of(finalists, [&](size_t row) {
    return contest.rows[row].measurement.calls() < contest.least_calls ||
           (contest.criteria.percentile < 100 && may_meet(contest, row, early_doubt));
  });
}

void time_afresh(Contest& contest, Rows& finalists) {
  const auto drop_failed = [&] {
    std::erase_if(finalists, [&](size_t row) { return !contest.is_measured(row); });
  };
  drop_failed();
  for (const size_t row : finalists) contest.rows[row].measurement = {};
  for (int turns = 1; !finalists.empty(); ++turns) {
    const Seconds start = contest.arena.spent();
    contest.arena.observe(finalists, std::nullopt);
    drop_failed();
    if (turns < least_turns || finalists.empty()) continue;
    if (contest.arena.spent() - start > contest.left_until(1)) break;
    if (turns < usual_turns || lacks_calls(contest, finalists)) continue;
    if (turns >= most_turns || is_settled(contest, finalists)) break;
  }
}

void annotate(Contest& contest, const Rows& finalists) {
  const Criteria& criteria = contest.criteria;
  for (size_t row = 0; row < contest.rows.size(); ++row) {
    Record& record = contest.rows[row];
    if (!contest.is_measured(row)) continue;
    if (const auto objection = contest.objection(row)) record.warn("ruled out: " + *objection);
    if (std::ranges::count(finalists, row) == 0) {
      record.warn("dropped before the final, so its figures are rough");
    } else if (criteria.judge_tail(record) == GateOutcome::failed) {
      record.warn(fmt::format("its p{:g} is over --max-latency", criteria.percentile));
    } else if (criteria.judge_tail(record) == GateOutcome::undecided) {
      record.warn(criteria.describe_doubt(record));
    }
  }
}

}  // namespace

Tuning hold_final(Contest& contest, Rows finalists) {
  const Criteria& criteria = contest.criteria;
  time_afresh(contest, finalists);
  if (contest.baseline && !contest.is_measured(*contest.baseline)) contest.baseline.reset();
  Tuning tuning{.goal = criteria.goal == Goal::latency ? "latency" : "throughput",
                .pick = choose(contest, finalists, true),
                .baseline = contest.baseline};
  tuning.met = tuning.pick.has_value();
  annotate(contest, finalists);
  if (finalists.empty()) return tuning;
  if (!tuning.met) tuning.pick = nearest(contest, finalists);
  tuning.undecided = may_meet(contest, *tuning.pick);

  const Record& pick = contest.rows[*tuning.pick];
  if (tuning.baseline) {
    tuning.gain = tuning.pick == tuning.baseline
                      ? Estimate{1}
                      : criteria.gain(pick, contest.rows[*tuning.baseline]);
  }
  for (const size_t row : finalists) {
    if (tuning.met && row != tuning.pick && meets(contest, row) &&
        !criteria.beats(pick, contest.rows[row]))
      tuning.ties.push_back(row);
  }
  return tuning;
}

}  // namespace infermeter
