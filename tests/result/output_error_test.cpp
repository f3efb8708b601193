#include "result/output_error.hpp"

#include <cmath>

#include "base/random.hpp"
#include "support/helpers.hpp"

namespace infermeter {

TEST(OutputError, IsTheWorstOverTheOutputs) {
  const TensorMap want = {{"a", floats({2}, {3, 4})}, {"b", floats({1}, {100})}};
  const OutputCheck check =
      check_outputs({{"a", floats({2}, {3, 5})}, {"b", floats({1}, {102})}}, want);
  EXPECT_DOUBLE_EQ(check.error.rel_l2, 0.2);
  EXPECT_EQ(check.error.max_abs, 2);
  EXPECT_EQ(check.worst_output, "a");
}

TEST(OutputError, OutputsNearZeroHaveAFloor) {
  EXPECT_NEAR(tensor_error(floats({1}, {2e-9F}), floats({1}, {1e-9F})).rel_l2, 1e-6, 1e-9);
}

TEST(OutputError, NothingWrongCountsAsZero) {
  const Tensor one = floats({1}, {1});
  EXPECT_TRUE(std::isinf(tensor_error(floats({1}, {NAN}), one).rel_l2));
  EXPECT_TRUE(std::isinf(tensor_error(floats({1, 1}, {1}), one).rel_l2));
  EXPECT_TRUE(std::isinf(check_outputs({}, {{"y", one}}).error.rel_l2));
  EXPECT_EQ(tensor_error(floats({2}, {-INFINITY, 3}), floats({2}, {-INFINITY, 2})).max_abs, 1);
}

TEST(OutputError, JudgesScoresApartFromBoxes) {
  const auto output = [](float score_factor) {
    return make_tensor(ElementType::float32, {50, 6}, [&](int64_t i) {
      return i % 6 < 4 ? static_cast<double>(7 * i % 640)
                       : score_factor * (0.2 + 0.001 * static_cast<double>(i));
    });
  };
  EXPECT_NEAR(tensor_error(output(0.5F), output(1)).rel_l2, 0.5, 1e-6);
}

TEST(OutputError, LooksBelowMaskedValuesWhereverTheyLie) {
  const Tensor want = floats({2, 3}, {3, -1e9F, 4, -1e9F, 0, -1e9F});
  EXPECT_NEAR(tensor_error(floats({2, 3}, {3, -1e9F, 5, -1e9F, 0, -1e9F}), want).rel_l2, 0.2, 1e-6);
}

TEST(OutputError, FindsNoPartsInNoise) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const Shape shape = {random.integer(1, 4), random.integer(4, 40)};
    const Tensor want =
        make_tensor(ElementType::float32, shape, [&](int64_t) { return random.uniform(-9, 9); });
    const Tensor got = make_tensor(ElementType::float32, shape,
                                   [&](int64_t i) { return value_at(want, i) + 0.01; });
    EXPECT_LT(tensor_error(got, want).rel_l2, 0.01) << seed;
  }
}

TEST(OutputError, OneOfAThousandLogitsIsNearZeroByChance) {
  Random random(1);
  const Tensor want = make_tensor(ElementType::float32, {1, 1000},
                                  [&](int64_t i) { return i == 7 ? 2e-4 : random.uniform(-9, 9); });
  const Tensor got = make_tensor(ElementType::float32, want.shape,
                                 [&](int64_t i) { return value_at(want, i) + 1e-4; });
  EXPECT_LT(tensor_error(got, want).rel_l2, 1e-4);
}

TEST(ErrorTally, TakesTheWorstCallButTheShareOfAllLabels) {
  const auto call = [](float value, int64_t label) {
    return TensorMap{{"y", floats({1}, {value})}, {"label", make_int_list({label})}};
  };
  const std::vector<TensorMap> want(10, call(10, 999));
  ErrorTally tally;
  for (int index = 0; index < 10; ++index)
    tally.add(call(10, index == 3 ? 998 : 999), want[0], scales_of(want));
  EXPECT_DOUBLE_EQ(tally.result().error.rel_l2, 0.1);
  EXPECT_EQ(tally.result().worst_output, "label");
  tally.add(call(13, 999), want[0], scales_of(want));
  EXPECT_DOUBLE_EQ(tally.result().error.rel_l2, 0.3);
}

TEST(ErrorTally, JudgesAModelOfTinyOutputsAtTheirOwnScale) {
  const std::vector<TensorMap> want = {{{"y", floats({2}, {3e-5F, 4e-5F})}}};
  EXPECT_NEAR(ErrorTally().add({{"y", floats({2}, {0, 0})}}, want[0], scales_of(want)), 1, 1e-6);
}

TEST(Evidence, NeedsOutputsThatAreFiniteAndChange) {
  const auto call = [](float value) {
    return TensorMap{{"empty", floats({0}, {})},
                     {"constant", floats({2}, {1, 2})},
                     {"nan", floats({2}, {NAN, value})},
                     {"good", floats({1}, {value})}};
  };
  const std::vector<TensorMap> calls = {call(1), call(2)};
  EXPECT_EQ(telling_outputs(calls), std::set<std::string>{"good"});
  EXPECT_EQ(telling_outputs(calls, true), (std::set<std::string>{"good", "nan"}));
}

}  // namespace infermeter
