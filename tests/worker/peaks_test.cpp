#include "worker/peak_loops.hpp"

#include <array>

#include "support/helpers.hpp"

namespace infermeter {

TEST(PeakLoops, DoAllTheWorkThatTheyAreCreditedWith) {
  const PeakLoops loops = widest_peak_loops();
  // Each turn adds one to every lane of every chain, in two operations.
  EXPECT_EQ(loops.multiply_add(100, 1, 1) - loops.multiply_add(0, 1, 1),
            100 * loops.flops_per_turn / 2);
  alignas(64) std::array<float, 3 * peak_loop_floats> values{};
  values.fill(1);
  EXPECT_EQ(loops.read(values.data(), values.size()), values.size());
  EXPECT_EQ(loops.read_and_write(values.data(), values.size()), values.size());
  EXPECT_EQ(loops.read(values.data(), values.size()), -static_cast<float>(values.size()));
}

}  // namespace infermeter
