#include <cmath>
#include <numeric>

#include "result/axes.hpp"
#include "result/ranking.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

std::vector<double> draw(Random& random, size_t count, double outlier_share) {
  std::vector<double> values(count);
  for (double& value : values) {
    double normal = -6;
    for (int term = 0; term < 12; ++term) normal += random.uniform(0, 1);
    value = 10 * std::exp((random.uniform(0, 1) < outlier_share ? 0.5 : 0.05) * normal);
  }
  return values;
}

std::vector<double> near(double ms) { return {0.99 * ms, ms, ms, 1.01 * ms}; }

}  // namespace

TEST(Statistics, StudentsPointsMatchTheTables) {
  EXPECT_NEAR(student_t95(2), 4.303, 0.001);
  EXPECT_NEAR(student_t95(7), 2.365, 0.001);
  EXPECT_NEAR(student_t95(30), 2.042, 0.001);
}

TEST(Statistics, IntervalsCoverTheTruthAsOftenAsTheyClaim) {
  Random random(1);
  for (const size_t processes : {3, 8, 12}) {
    for (const double outlier_share : {0.0, 0.1}) {
      int covered = 0;
      for (int trial = 0; trial < 1000; ++trial) {
        const Interval interval =
            *estimate_typical(draw(random, processes, outlier_share)).interval;
        covered += interval.low <= 10 && 10 <= interval.high ? 1 : 0;
      }
      EXPECT_NEAR(covered, 950, 25) << processes << " processes, outliers " << outlier_share;
    }
  }
}

TEST(Statistics, OneDisturbedProcessMovesNothing) {
  const Estimate estimate = estimate_typical(std::vector{10.0, 10.1, 9.9, 10.0, 10.1, 9.9, 50.0});
  EXPECT_NEAR(estimate.value, 10, 0.05);
  EXPECT_LT(estimate.relative_width(), 0.02);
}

TEST(Statistics, AMachineThatChangesStateWidensTheInterval) {
  const std::vector shifting = {10.0, 10.0, 10.0, 10.0, 10.0, 10.0, 10.0, 11.0, 11.0, 11.0};
  const std::vector mixed = {11.0, 10.0, 10.0, 10.0, 11.0, 10.0, 10.0, 10.0, 11.0, 10.0};
  // The thirds' mean logarithms are 0, 0 and 0.0715, so the half-width is 4.303 * 0.0715 / 3.
  EXPECT_NEAR(estimate_over_time(shifting).relative_width(), 0.1027, 0.0005);
  EXPECT_DOUBLE_EQ(estimate_over_time(mixed).relative_width(),
                   estimate_typical(mixed).relative_width());
}

TEST(Statistics, OneProcessGivesNoInterval) {
  EXPECT_FALSE(measured({}, {5}).summary->latency.median.interval);
}

TEST(Statistics, TrendsAreToldFromNoise) {
  EXPECT_NEAR(*trend_of(std::vector{10.0, 10.2, 10.3, 10.5, 10.6, 10.7, 10.9, 11.0}), 0.1, 0.01);
  EXPECT_FALSE(trend_of(std::vector{10.0, 11.0, 10.2, 10.9, 10.1, 10.7, 10.3, 10.6}));
}

TEST(Measurement, PoolsCallsAcrossProcesses) {
  Measurement measurement;
  std::vector<double> calls(100);
  std::iota(calls.begin(), calls.end(), 1);
  measurement.add({}, std::span(calls).first(30));
  measurement.add({}, std::span(calls).subspan(30));
  const Latency latency = summarise(measurement)->latency;
  EXPECT_DOUBLE_EQ(latency.mean, 50.5);
  EXPECT_NEAR(*latency.std, 29.0115, 1e-4);
  EXPECT_NEAR(*latency.p90, 90, 0.25);
  EXPECT_NEAR(*latency.p95, 95, 0.25);
  EXPECT_FALSE(latency.p99) << "one call beyond it is too few";
}

TEST(Measurement, PairingCancelsDrift) {
  const Record a = measured({}, {10, 20, 30, 40, 50});
  const Record b = measured({}, {11, 22, 33, 44});
  const Comparison paired{.ratio = estimate_typical(paired_ratios(a.measurement, b.measurement))};
  EXPECT_NEAR(paired.ratio.value, 1.1, 1e-9);
  EXPECT_EQ(paired.verdict(), Verdict::slower);
  EXPECT_GT(paired.ratio.interval->low, 1.05);
  EXPECT_LT(paired.ratio.interval->high, 1.15);
  const Comparison unpaired{.ratio =
                                ratio_of(a.summary->latency.median, b.summary->latency.median)};
  EXPECT_EQ(unpaired.verdict(), Verdict::undecided);
}

TEST(Ranking, RowsThatCannotBeToldApartTie) {
  const std::vector rows = {measured({.threads = 1}, near(10)),
                            measured({.threads = 2}, near(10.02)),
                            measured({.threads = 3}, near(12))};
  EXPECT_EQ(rank_records({.records = rows}), (std::vector{Rank::tie, Rank::tie, Rank::none}));
}

TEST(Ranking, RowsThatRanSideBySideAreToldApartThroughDrift) {
  const std::vector rows = {measured({.threads = 1}, {11, 22, 33}),
                            measured({.threads = 2}, {10, 20, 30})};
  EXPECT_EQ(rank_records({.records = rows}), (std::vector{Rank::none, Rank::best}));
}

TEST(Ranking, ALargeErrorIsNeverBest) {
  std::vector rows = {measured({.threads = 1}, near(5)), measured({.threads = 2}, near(10))};
  rows[0].error = {0.5, 1};
  EXPECT_EQ(rank_records({.records = rows}), (std::vector{Rank::none, Rank::best}));
}

TEST(Ranking, FindsWhereThroughputLevelsOff) {
  std::vector rows = {measured({.batch = 1}, near(2)), measured({.batch = 2}, near(2.1)),
                      measured({.batch = 4}, near(4))};
  EXPECT_EQ(rank_records({.records = rows}), std::vector(3, Rank::none));
  const Plateau plateau = find_plateaus(rows).at(0);
  EXPECT_EQ(plateau.course, Course::levels);
  EXPECT_EQ(plateau.knee, 1);
  rows[2] = measured({.batch = 4}, near(3));
  EXPECT_EQ(find_plateaus(rows).at(0).course, Course::rises);
  rows[2] = measured({.batch = 4}, near(40));
  EXPECT_EQ(find_plateaus(rows).at(0).course, Course::falls);
  for (const double ms : {3.0, 4.0}) {
    rows[2] = measured({.batch = 4}, {ms / 2, ms, ms * 2});
    EXPECT_EQ(find_plateaus(rows).at(0).course, Course::unclear);
  }
}

TEST(Axes, RangesDoubleAndKeepTheirEnd) {
  EXPECT_EQ(parse_sizes("1..8,3,8,20..50", 1, 100, "--batch"), (Shape{1, 2, 4, 8, 3, 20, 40, 50}));
  for (const char* bad : {"0", "", "1,", "8..1", "1..", "two", "101"}) {
    EXPECT_TRUE(throws([&] { parse_sizes(bad, 1, 100, "--batch"); }, "--batch")) << bad;
  }
}

TEST(Axes, TheBatchIsTheInnermostLoop) {
  const auto cases =
      expand({.device = "cpu"}, {{"batch", {"1", "2"}}, {"backend", {"a", "b"}}}, {{"n", {7}}});
  ASSERT_EQ(cases.size(), 4);
  EXPECT_EQ(cases[1], (Case{.backend = "a", .device = "cpu", .batch = 2, .dims = {{"n", 7}}}));
}

}  // namespace infermeter
