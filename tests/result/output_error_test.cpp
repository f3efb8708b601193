#include "result/output_error.hpp"

#include <cmath>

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

}  // namespace infermeter
