#include "runtime/gpu/buffers.hpp"

#include "support/helpers.hpp"
#include "support/scripted_device.hpp"

namespace infermeter {
namespace {

using Values = std::vector<double>;

// Computes `sum` = `x` + `carried` and `y` = -`sum`, in 20 ms of the device's time.
class AddingSession final : public Session {
 public:
  AddingSession(ScriptedDevice& device, const GpuSettings& settings, StateLinks state = {})
      : device_(device), buffers_(device, settings, std::move(state)) {
    set_inputs({{"x", floats({2}, {1, 2})}, {"carried", floats({2}, {10, 20})}});
    sum_ = static_cast<float*>(buffers_.add_output({"sum", float32, {2}}));
    y_ = static_cast<float*>(buffers_.add_output({"y", float32, {2}}));
    device_.copies.clear();
    device_.clock_ms = 0;
  }

  void set_inputs(const TensorMap& inputs) override { buffers_.set_inputs(inputs); }
  TensorMap outputs() override { return buffers_.outputs(); }
  Effective effective() const override {
    Effective effective;
    buffers_.describe(effective);
    return effective;
  }

 private:
  void launch() override {
    const auto* x = static_cast<float*>(buffers_.input_address("x"));
    const auto* carried = static_cast<float*>(buffers_.input_address("carried"));
    buffers_.before_compute();
    device_.enqueue(
        [=, this] {
          for (int i = 0; i < 2; ++i) y_[i] = -(sum_[i] = x[i] + carried[i]);
        },
        20);
    buffers_.after_compute();
  }
  void wait() override { device_.wait(); }

  ScriptedDevice& device_;
  DeviceBuffers buffers_;
  float* sum_;
  float* y_;
};

}  // namespace

// A launch returns before its work is done, and a copy would add the bus's time to the model's.
TEST(DeviceBuffers, ACallWithoutTransfersIsTheWholeComputationAndNoCopy) {
  ScriptedDevice device;
  AddingSession session(device, {});
  session.run();
  EXPECT_TRUE(device.idle());
  EXPECT_EQ(device.clock_ms, 20);
  EXPECT_TRUE(device.copies.empty());
  EXPECT_EQ(values_of(session.outputs().at("y")), (Values{-11, -22}));
  EXPECT_EQ(session.effective().transfers, "excluded");
  EXPECT_EQ(session.effective().gpu, "Scripted GPU");
  EXPECT_EQ(session.effective().driver, "1.0");
}

TEST(DeviceBuffers, TimedTransfersCopyEveryTensorInEveryCallAndAllocateNothing) {
  for (const bool pinned : {true, false}) {
    ScriptedDevice device;
    AddingSession session(device, {.time_transfers = true, .pinned = pinned});
    for (int call = 0; call < 3; ++call) session.run();
    EXPECT_EQ(device.copies[Direction::to_device], 6);
    EXPECT_EQ(device.copies[Direction::to_host], 6);
    session.set_inputs({{"x", floats({2}, {3, 4})}});
    session.run();
    EXPECT_EQ(values_of(session.outputs().at("sum")), (Values{13, 24}));
    EXPECT_EQ(device.allocations[Memory::device], 4);
    EXPECT_EQ(device.allocations[Memory::pinned], pinned ? 4 : 0);
    EXPECT_EQ(session.effective().transfers, "timed");
    EXPECT_EQ(session.effective().options.at("host_memory"), pinned ? "pinned" : "pageable");
  }
}

TEST(DeviceBuffers, StateIsCarriedOnTheDeviceUntilItIsSetAgain) {
  for (const bool timed : {false, true}) {
    ScriptedDevice device;
    AddingSession session(device, {.time_transfers = timed}, {{"carried", "sum"}});
    for (int call = 0; call < 3; ++call) session.run();
    EXPECT_EQ(device.copies[Direction::within_device], 3);
    EXPECT_EQ(device.copies[Direction::to_device], timed ? 3 : 0);
    EXPECT_EQ(values_of(session.outputs().at("sum")), (Values{13, 26}));
    session.set_inputs({{"carried", floats({2}, {0, 0})}});
    session.run();
    EXPECT_EQ(values_of(session.outputs().at("y")), (Values{-1, -2}));
  }
}

TEST(DeviceBuffers, StateThatDoesNotFitIsRefusedByName) {
  ScriptedDevice device;
  AddingSession unknown(device, {}, {{"carried", "total"}});
  AddingSession longer(device, {}, {{"carried", "sum"}});
  longer.set_inputs({{"carried", noise({3})}});
  EXPECT_TRUE(throws<RunError>([&] { unknown.run(); }, "'total'"));
  EXPECT_TRUE(throws<UnsupportedError>([&] { longer.run(); }, "'carried'"));
}

TEST(DeviceBuffers, AnOutputThatTheDataSizesGrowsAndShrinks) {
  for (const bool timed : {false, true}) {
    ScriptedDevice device;
    DeviceBuffers buffers(device, {.time_transfers = timed}, {});
    for (const int64_t size : {2, 5, 0, 3}) {
      auto* y = static_cast<float*>(buffers.reserve_output("y", size * sizeof(float)));
      device.enqueue([=] { std::fill_n(y, size, size); }, 1);
      buffers.set_output({"y", float32, {size}}, y);
      buffers.after_compute();
      device.wait();
      EXPECT_EQ(values_of(buffers.outputs().at("y")), Values(size, static_cast<double>(size)));
    }
    EXPECT_EQ(device.allocations[Memory::device], 2);
  }
}

TEST(DeviceBuffers, StringsAndMissingInputsAreRefusedByName) {
  ScriptedDevice device;
  DeviceBuffers buffers(device, {}, {});
  const TensorMap text = {{"text", {ElementType::string, {1}, {}, {"a"}}}};
  EXPECT_TRUE(throws<UnsupportedError>([&] { buffers.set_inputs(text); }, "'text'"));
  EXPECT_TRUE(throws<RunError>([&] { buffers.input_address("x"); }, "'x'"));
}

}  // namespace infermeter
