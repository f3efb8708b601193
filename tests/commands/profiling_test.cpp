#include "commands/profiling.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "result/kernel_totals.hpp"
#include "support/fake_host.hpp"
#include "support/helpers.hpp"
#include "support/sweeps.hpp"

namespace infermeter {
namespace {

// Each node takes 3 us and each call 10 us more, of which the profiler sees nothing.
Record profiled_with(double overhead_ms) {
  FakeRuntimes fake;
  fake.host.script = [&](const SessionConfig& config) {
    if (config.model_path.empty()) return Script{};
    const size_t nodes = load_onnx(config.model_path).model.graph.nodes.size();
    return Script{.call_ms = 0.01 + 0.003 * static_cast<double>(nodes),
                  .kernels = std::vector(nodes, Kernel{"step", "Add", "", 0.003 + overhead_ms})};
  };
  SweepOptions options = sweep_of({"op:add:8:8"});
  options.effort.iterations = 3;
  Profiling profiling(fake.runtimes, options);
  profiling.run([] {});
  return profiling.result().records.at(0);
}

TEST(ProfilerCost, IsTakenOffShortKernelsAndTheCallIsListed) {
  for (const double overhead_ms : {0.004, -0.0005}) {
    const Record row = profiled_with(overhead_ms);
    ASSERT_EQ(row.kernels.size(), 2) << row.reason;
    EXPECT_NEAR(row.kernels[0].ms, 0.003, 1e-5);
    EXPECT_EQ(row.kernels[1].op, "Call");
    EXPECT_NEAR(total_of(row.kernels).sum.ms, 0.013, 1e-5);
  }
}

TEST(ProfilerCost, IsLeftInWhereItsMeasurementCannotBeRight) {
  const Record row = profiled_with(0.5);
  ASSERT_EQ(row.kernels.size(), 1) << row.reason;
  EXPECT_NEAR(row.kernels[0].ms, 0.503, 1e-5);
  EXPECT_TRUE(has_warning(row.warnings, "the kernels sum to"));
}

}  // namespace
}  // namespace infermeter
