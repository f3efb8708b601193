#include "runtime/gpu/gpu.hpp"

#include "backends/isolated.hpp"
#include "runtime/gpu/buffers.hpp"

namespace infermeter {
namespace {

// The vendors' libraries stay out of the test program, which forks.
Ending isolated(const std::function<void()>& body) {
  return run_isolated("ort", [&](Backend& /*unused*/) { body(); });
}

class Gpus : public testing::TestWithParam<GpuApi> {};

}  // namespace

// It must neither crash nor let another device be measured in its place.
TEST_P(Gpus, OneThatIsNotThereIsRefusedWithACauseAndARemedy) {
  const Ending ending = isolated([] { open_gpu(GetParam(), 1000); });
  EXPECT_EQ(ending.status, Status::unsupported) << ending.reason;
  EXPECT_EQ(split(ending.reason, ";").size(), 2) << ending.reason;
}

TEST_P(Gpus, OneThatIsThereCopiesTimesAndReplaysAGraph) {
  const Ending ending = isolated([] {
    const auto gpu = open_gpu(GetParam(), 0);
    EXPECT_FALSE(gpu->info().name.empty());
    EXPECT_TRUE(gpu->info().architecture.starts_with(GetParam() == GpuApi::cuda ? "sm_" : "gfx"));
    DeviceBuffers buffers(*gpu, {.time_transfers = true}, {});
    buffers.set_inputs({{"x", noise({256})}});
    void* y = buffers.add_output({"y", ElementType::float32, {256}});
    const auto graph = gpu->capture([&] {
      gpu->copy(y, buffers.input_address("x"), 256 * sizeof(float), Direction::within_device);
    });
    for (const uint64_t seed : {2, 3}) {
      buffers.set_inputs({{"x", noise({256}, seed)}});
      buffers.before_compute();
      EXPECT_GE(gpu->time_ms(graph), 0);
      buffers.after_compute();
      gpu->wait();
      EXPECT_TRUE(identical(buffers.outputs().at("y"), noise({256}, seed)));
    }
  });
  if (ending.status == Status::unsupported) GTEST_SKIP() << ending.reason;
  EXPECT_TRUE(ended_well(ending));
}

INSTANTIATE_TEST_SUITE_P(Device, Gpus, testing::Values(GpuApi::cuda, GpuApi::hip),
                         [](const auto& test) {
                           return test.param == GpuApi::cuda ? "cuda" : "hip";
                         });

}  // namespace infermeter
