#include "predict/int8_probes.hpp"

#include <gtest/gtest.h>

#include "base/lists.hpp"
#include "base/random.hpp"
#include "graph/core/graph.hpp"
#include "predict/regression.hpp"
#include "predict/sketch.hpp"

namespace infermeter {
namespace {

const Setting integer_setting{.backend = "ort",
                              .precision = Precision::int8,
                              .instruction_set = "avx2",
                              .int8 = Int8Kernels::integer_only};

// Arithmetic costs the same everywhere, but for int8's.
Int8Costs costs_with(double int8_flop_ns, double element_ns) {
  Int8Costs costs;
  for (const std::string kind : {"conv_flop", "depthwise_flop", "matrix_flop"}) {
    costs["fp32_" + kind] = 0.01;
    costs["int8_" + kind] = int8_flop_ns;
  }
  costs["converted_element"] = element_ns;
  return costs;
}

bool is_converted_by(const Int8Costs& costs) {
  const Model model = int8_probes(integer_setting.int8_scheme()).front().model;
  return precision_of(sketch_conversion(model, {}, integer_setting, costs)) == Precision::int8;
}

TEST(Int8Costs, DecideWhatIsConverted) {
  EXPECT_TRUE(is_converted_by(costs_with(0.003, 0.1)));
  EXPECT_FALSE(is_converted_by(costs_with(0.012, 0.1)));
  EXPECT_FALSE(is_converted_by(costs_with(0.003, 100)));
  EXPECT_TRUE(is_converted_by({}));
}

// No two kinds of work may always come together in the probes.
TEST(Int8Costs, AreAllFoundAgainFromTheProbesTimes) {
  const std::vector<Int8Probe> probes = int8_probes(integer_setting.int8_scheme());
  const std::vector<std::string> kinds = int8_work_kinds();
  Random random(0);
  std::vector<double> prices_ms(kinds.size());
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    const auto amounts = map_list(probes, [&](const Int8Probe& probe) { return probe.work[kind]; });
    ASSERT_GT(std::ranges::max(amounts), 0) << kinds[kind];
    prices_ms[kind] = random.uniform(0.5, 1) / std::ranges::max(amounts);
  }
  const Int8Costs found = fit_int8_costs(
      probes, map_list(probes, [&](const Int8Probe& probe) { return dot(probe.work, prices_ms); }));
  for (size_t kind = 0; kind < kinds.size(); ++kind)
    EXPECT_NEAR(found.at(kinds[kind]) / 1e6 / prices_ms[kind], 1, 0.02) << kinds[kind];
}

TEST(Int8Costs, ComeFromTheKernelsOfAProfileThatHoldsNone) {
  for (const double int8_flop_ms : {3e-9, 3e-8}) {
    Setting setting = integer_setting;
    setting.fit.fallback.prices = {0.001, 1e-8};
    setting.rules = usual_fusion_rules();
    for (const std::string type : {"Pointwise", "Conv", "Depthwise", "Dense"}) {
      setting.fit.models[type + " fp32"].prices = {0.001, 1e-8};
      setting.fit.models[type + " int8"].prices = {0.001, int8_flop_ms};
    }
    EXPECT_EQ(is_converted_by(int8_costs_of(setting)), int8_flop_ms < 1e-8);
  }
}

}  // namespace
}  // namespace infermeter
