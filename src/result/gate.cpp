#include "result/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/text.hpp"

namespace infermeter {
namespace {

// Keeps the worst outcome that it is told of, with the reasons for it.
class GateJudge {
 public:
  explicit GateJudge(const GateLimits& limits) : limits_(limits) {}

  void add(GateOutcome outcome, const std::string& reason) {
    if (outcome < outcome_) return;
    if (outcome > outcome_) {
      reasons_.clear();
      known_.clear();
    }
    outcome_ = outcome;
    if (known_.insert(reason).second) reasons_.push_back(reason);
  }

  void add_row(const Record& record, size_t row) {
    if (record.non_finite_output) {
      add(GateOutcome::failed, fmt::format("output {} of row {} is not finite; if the inputs do "
                                           "not suit the model, pass --inputs",
                                           quote(*record.non_finite_output), row + 1));
    } else if (record.status != Status::ok) {
      add(GateOutcome::undecided, fmt::format("row {} did not run", row + 1));
    } else if (!record.is_whole()) {
      add(GateOutcome::undecided,
          fmt::format("row {} was not measured to the end; finish it with --resume", row + 1));
    }
  }

  void add_time(const Comparison& comparison, double limit) {
    const Estimate& ratio = comparison.ratio;
    if (!ratio.interval) {
      add(GateOutcome::undecided, "one process a side gives no interval; raise --iterations");
    } else if (ratio.interval->high <= 1 + limit) {
      add(GateOutcome::passed,
          fmt::format("B takes at most {:.3f} times as long as A", ratio.interval->high));
    } else if (ratio.interval->low > 1 && ratio.value > 1 + limit) {
      add(GateOutcome::failed, fmt::format("B is {:.1f}% slower than A, and the limit is {:g}%",
                                           100 * (ratio.value - 1), 100 * limit));
    } else {
      add(GateOutcome::undecided,
          fmt::format("B may be up to {:.1f}% slower than A, and the limit is {:g}%; {}",
                      100 * (ratio.interval->high - 1), 100 * limit,
                      !comparison.paired ? "compare the two models in one run"
                      : limit == 0 ? "only a faster B can pass, so raise the limit"
                                   : "raise --time or --iterations, or use a quieter machine"));
    }
  }

  void add_difference(const Difference& difference, double limit) {
    GateOutcome outcome = GateOutcome::undecided;
    if (difference.rel_l2)
      outcome = *difference.rel_l2 <= limit ? GateOutcome::passed : GateOutcome::failed;
    add(outcome, describe_difference(difference));
  }

  GateOutcome outcome() const { return outcome_; }

  Gate gate() const {
    constexpr size_t most_reasons = 3;
    std::vector<std::string> shown = reasons_;
    if (shown.size() > most_reasons) {
      shown.resize(most_reasons);
      shown.push_back(fmt::format("and {} more", reasons_.size() - most_reasons));
    }
    return {limits_, outcome_, join(shown, "; ")};
  }

 private:
  GateLimits limits_;
  GateOutcome outcome_ = GateOutcome::passed;
  std::vector<std::string> reasons_;
  std::set<std::string> known_;
};

}  // namespace

bool is_clear_of_limit(const Estimate& ratio, double max_slowdown) {
  return ratio.interval &&
         (ratio.interval->high <= 1 + max_slowdown || ratio.interval->low > 1 + max_slowdown);
}

Gate judge_comparison(const Result& result, const Comparison& comparison,
                      const GateLimits& limits) {
  GateJudge judge(limits);
  for (const size_t row : {comparison.a, comparison.b}) judge.add_row(result.records[row], row);
  if (!comparison.mismatch.empty()) judge.add(GateOutcome::undecided, comparison.mismatch);
  if (limits.max_slowdown) judge.add_time(comparison, *limits.max_slowdown);
  if (limits.max_difference && comparison.mismatch.empty())
    judge.add_difference(comparison.difference, *limits.max_difference);
  return judge.gate();
}

void apply_gate(Result& result, const GateLimits& limits) {
  if (!limits.max_slowdown && !limits.max_difference) return;
  GateJudge judge(limits);
  std::vector<bool> is_compared(result.records.size());
  for (Comparison& comparison : result.comparisons) {
    const Gate own = judge_comparison(result, comparison, limits);
    comparison.max_slowdown = limits.max_slowdown;
    comparison.gate = own.outcome;
    judge.add(own.outcome, result.comparisons.size() == 1
                               ? own.reason
                               : fmt::format("for row {}, {}", comparison.b + 1, own.reason));
    is_compared[comparison.a] = is_compared[comparison.b] = true;
  }
  for (size_t row = 0; row < result.records.size(); ++row) {
    if (!is_compared[row]) judge.add_row(result.records[row], row);
  }
  // A row that did not run explains why its twin has no comparison.
  const auto alone = std::ranges::find(is_compared, false);
  if (judge.outcome() == GateOutcome::passed && alone != is_compared.end()) {
    judge.add(GateOutcome::undecided,
              fmt::format("row {} has no twin to be compared with; measure both with the same axes",
                          alone - is_compared.begin() + 1));
  }
  if (result.lacks_rows || result.records.empty())
    judge.add(GateOutcome::undecided, "a result is incomplete; finish it with --resume");
  result.gate = judge.gate();
}

std::string describe_limits(const GateLimits& limits) {
  std::vector<std::string> flags;
  if (limits.max_slowdown)
    flags.push_back(fmt::format("--max-slowdown {:g}%", 100 * *limits.max_slowdown));
  if (limits.max_difference)
    flags.push_back(fmt::format("--max-difference {:g}%", 100 * *limits.max_difference));
  if (const auto& limit = limits.max_latency)
    flags.push_back(fmt::format("--max-latency {:g}ms", limit->ms));
  return join(flags, " and ");
}

std::string describe_difference(const Difference& difference) {
  if (!difference.rel_l2) {
    return "the difference in outputs is unknown, as " +
           (difference.reason.empty() ? "it was not recorded" : difference.reason);
  }
  if (!difference.reason.empty())
    return "the difference in outputs is infinite, as " + difference.reason;
  if (*difference.rel_l2 == 0) return "the difference in outputs is 0";
  return fmt::format("the difference in outputs is {:.3g}% (rel_l2 of {})",
                     100 * *difference.rel_l2, quote(difference.output));
}

}  // namespace infermeter
