#include "graph/precision/ranges.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "graph/precision/int8_weights.hpp"

namespace infermeter {
namespace {

Tensor uniform(Random& random, Shape shape, double low, double high) {
  return make_tensor(ElementType::float32, std::move(shape),
                     [&](int64_t) { return random.uniform(low, high); });
}

TEST(ValueSummary, DoesNotDependOnTheOrderInWhichTheRangeGrows) {
  Random random(1);
  const Tensor small = uniform(random, {1000}, -0.01, 0.01);
  const Tensor large = uniform(random, {700}, -3, 50);
  ValueSummary rising;
  ValueSummary falling;
  for (const Tensor& each : {small, large}) rising.add(each);
  for (const Tensor& each : {large, small}) falling.add(each);
  EXPECT_EQ(std::accumulate(rising.counts.begin(), rising.counts.end(), rising.zeros), 1700);
  // An element within rounding of a bin's edge may fall on either side.
  for (int bin = 0; bin < ValueSummary::bins; ++bin)
    EXPECT_NEAR(rising.counts[bin], falling.counts[bin], 1);
  EXPECT_EQ(unpack_summaries(pack_summaries({{"x", rising}})).at("x").counts, rising.counts);
}

TEST(Ranges, ScalesAreFiniteAndPositiveForAnyValues) {
  const std::vector<std::vector<float>> cases = {{},    {0, -0.0F}, {-INFINITY, 1},
                                                 {NAN}, {1e-44F},   {-3.4e38F, 3.4e38F}};
  for (const auto& values : cases) {
    ValueSummary summary;
    summary.add(make_float_tensor({std::ssize(values)}, values));
    for (const char* method : {"minmax", "percentile", "entropy"}) {
      for (const bool symmetric : {false, true}) {
        const auto [scale, zero_point] = choose_quantisation(summary, {method}, symmetric);
        EXPECT_TRUE(std::isnormal(scale) && scale > 0) << method;
        EXPECT_TRUE(zero_point >= 0 && zero_point <= (symmetric ? 0 : 255)) << method;
      }
    }
  }
}

TEST(Ranges, OnlyMinMaxFollowsAnOutlier) {
  Random random(2);
  ValueSummary summary;
  summary.add(make_tensor(ElementType::float32, {200'000},
                          [&](int64_t) { return -std::log(random.uniform(1e-4, 1)); }));
  summary.add(uniform(random, {1}, 60, 60));
  const auto top = [&](const RangeMethod& method) {
    return 255 * choose_quantisation(summary, method, false).scale;
  };
  EXPECT_NEAR(top({"minmax"}), 60, 1e-4);
  EXPECT_NEAR(top({"percentile", 99}), -std::log(0.01), 0.1);
  EXPECT_GT(top({"entropy"}), 6);
  EXPECT_LT(top({"entropy"}), 30);
}

TEST(Weights, NoPairThatIsAddedCanPassSixteenBits) {
  Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const int64_t summed = random.integer(1, 9);
    const Tensor weights = uniform(random, {summed, 3}, random.uniform(-2, 0.9), 1);
    const auto [levels, scales] = quantise_weights(weights, {1, 0}, true);
    for (int64_t i = 0; i < weights.size(); ++i) {
      EXPECT_NEAR(value_at(levels, i) * scales[i % 3], value_at(weights, i), 0.501 * scales[i % 3]);
      const int64_t partner = i / 3 % 2 == 1 ? int_at(levels, i - 3) : 0;
      EXPECT_LE(255 * std::abs(int_at(levels, i) + partner), 32767);
    }
  }
}

}  // namespace
}  // namespace infermeter
