#include "result/gate.hpp"

#include <cmath>
#include <numbers>

#include "result/like_work.hpp"
#include "result/result_json.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

constexpr GateLimits five_percent{.max_slowdown = 0.05};

Estimate between(double low, double high) { return {std::sqrt(low * high), Interval{low, high}}; }

Result compared(const std::vector<Estimate>& ratios) {
  Result result;
  for (const Estimate& ratio : ratios) {
    const size_t a = result.records.size();
    result.records.insert(result.records.end(), 2, measured({}, {1, 1}));
    result.comparisons.push_back({a, a + 1, ratio, true, {0.0}});
  }
  return result;
}

GateOutcome outcome_of(Result result, const GateLimits& limits = five_percent) {
  apply_gate(result, limits);
  return result.gate->outcome;
}

double normal(Random& random) {
  return std::sqrt(-2 * std::log(1 - random.uniform(0, 1))) *
         std::cos(random.uniform(0, 2 * std::numbers::pi));
}

// Of 2,000 runs that look at each pair from the first look on, the share in which some interval
// leaves out the true ratio. With the limit at that ratio, each is a false verdict.
double share_misled(Estimate (*estimate)(std::span<const double>), size_t pairs, double disturbed) {
  constexpr int runs = 2000;
  Random random(1);
  int misled = 0;
  for (int run = 0; run < runs; ++run) {
    std::vector<double> ratios;
    while (ratios.size() < pairs) {
      const double spread = random.uniform(0, 1) < disturbed ? 0.5 : 0.1;
      ratios.push_back(1.05 * std::exp(spread * normal(random)));
      if (ratios.size() < first_look || !is_clear_of_limit(estimate(ratios), 0.05)) continue;
      ++misled;
      break;
    }
  }
  return static_cast<double>(misled) / runs;
}

TEST(Gate, RepeatedLooksKeepFalseVerdictsWithinFivePercent) {
  EXPECT_LE(share_misled(estimate_sequential, 50, 0), 0.05);
  EXPECT_LE(share_misled(estimate_sequential, 50, 0.15), 0.05);
  EXPECT_LE(share_misled(estimate_sequential, 200, 0), 0.05);
  EXPECT_GT(share_misled(estimate_typical, 50, 0), 0.15);
}

TEST(Gate, ATieIsNarrowAndWithinTheLimit) {
  EXPECT_EQ(Comparison{.ratio = between(0.97, 1.03)}.verdict(), Verdict::tie);
  EXPECT_EQ(Comparison{.ratio = between(0.97, 1.06)}.verdict(), Verdict::undecided);
  EXPECT_EQ(Comparison{.ratio = between(0.9, 1.01)}.verdict(), Verdict::undecided);
  EXPECT_EQ(Comparison{.ratio = {1}}.verdict(), Verdict::undecided);
  EXPECT_EQ((Comparison{.ratio = between(0.97, 1.03), .max_slowdown = 0.02}.verdict()),
            Verdict::undecided);
}

TEST(Gate, PassesOnlyWhenTheUpperEndIsWithinTheLimit) {
  EXPECT_EQ(outcome_of(compared({between(0.5, 1.049)})), GateOutcome::passed);
  EXPECT_EQ(outcome_of(compared({between(1.01, 1.06)})), GateOutcome::undecided);
  EXPECT_EQ(outcome_of(compared({between(0.99, 1.5)})), GateOutcome::undecided);
  EXPECT_EQ(outcome_of(compared({between(1.02, 1.12)})), GateOutcome::failed);
  EXPECT_EQ(outcome_of(compared({{0.1}})), GateOutcome::undecided);
}

TEST(Gate, JudgesEveryCaseAndNotOnlyTheSlowest) {
  Result result = compared({between(1.03, 1.04), between(0.7, 1.2)});
  apply_gate(result, five_percent);
  EXPECT_EQ(result.gate->outcome, GateOutcome::undecided);
  EXPECT_EQ(result.worst_comparison()->b, 3);
}

TEST(Gate, NeverPassesOnWhatIsMissing) {
  const auto after = [](void (*change)(Result&)) {
    Result result = compared({between(0.5, 0.6), between(0.5, 0.6)});
    change(result);
    return outcome_of(result, {0.05, 0.01});
  };
  EXPECT_EQ(after([](Result&) {}), GateOutcome::passed);
  EXPECT_EQ(after([](Result& r) { r.comparisons.pop_back(); }), GateOutcome::undecided);
  EXPECT_EQ(after([](Result& r) { r.lacks_rows = true; }), GateOutcome::undecided);
  EXPECT_EQ(after([](Result& r) { r.records[0].complete = false; }), GateOutcome::undecided);
  EXPECT_EQ(after([](Result& r) { r.comparisons[1].mismatch = "unlike"; }), GateOutcome::undecided);
  EXPECT_EQ(after([](Result& r) { r.comparisons[1].difference = {}; }), GateOutcome::undecided);
  EXPECT_EQ(after([](Result& r) { r.comparisons[1].difference = {0.02}; }), GateOutcome::failed);
  EXPECT_EQ(after([](Result& r) { r.records[1].non_finite_output = "y"; }), GateOutcome::failed);
}

TEST(Gate, SurvivesARoundTrip) {
  Result result = compared({between(0.99, 1.03)});
  result.comparisons[0].difference = {0.25, "y"};
  apply_gate(result, {0.02, 0.5});
  const std::string text = write_result_json(result);
  EXPECT_EQ(write_result_json(parse_result_json(text)), text);
  EXPECT_EQ(parse_result_json(text).gate->limits.max_difference, 0.5);
}

TEST(LikeWork, NamesMatchBeforePositions) {
  using Twins = std::vector<std::optional<size_t>>;
  EXPECT_EQ(match_names({"p", "mask", "q", "r"}, {"mask", "x", "y"}),
            (Twins{1, 0, 2, std::nullopt}));
}

}  // namespace
}  // namespace infermeter
