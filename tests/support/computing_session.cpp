#include "support/computing_session.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace infermeter {
namespace {

class ComputingSession final : public Session {
 public:
  ComputingSession(Backend& real, const SessionConfig& config)
      : config_(config), fault_(config.runtime.options.at("computes")) {
    if (fault_ == "refuse" || (fault_ == "no_fp16" && config.precision == Precision::fp16))
      throw UnsupportedError("scripted refusal of " + config.model_path);
    if (fault_ == "no_cupti" && config.profile)
      throw UnsupportedError("there is no CUPTI; install nvidia-cuda-cupti");
    if (fault_ == "mixed_streams" && config.streams > 1) fault_ = "wrong";
    inner_ = real.prepare({.model_path = config.model_path,
                           .precision = config.precision,
                           .outputs = config.outputs,
                           .state = fault_ == "no_state" ? StateLinks() : config.state});
  }

  void set_inputs(const TensorMap& inputs) override {
    if (fault_ == "stale" && input_bytes_ > 0) return;
    TensorMap taken = inputs;
    input_bytes_ = 0;
    for (auto& [name, tensor] : taken) {
      input_bytes_ += tensor.bytes.size();
      if (fault_ != "tf32" || tensor.type != ElementType::float32) continue;
      tensor = make_tensor(tensor.type, tensor.shape, [&](int64_t at) {
        return from_float16(to_float16(static_cast<float>(value_at(tensor, at))));
      });
    }
    inner_->set_inputs(taken);
  }

  TensorMap outputs() override {
    for (; calls_due_ > 0; --calls_due_) compute();
    TensorMap tensors = inner_->outputs();
    if (fault_ != "wrong") return tensors;
    for (auto& [name, tensor] : tensors) {
      tensor = make_tensor(tensor.type, tensor.shape, [&](int64_t at) {
        return value_at(tensor, at) + (at == tensor.size() - 1 ? 1 : 0);
      });
    }
    return tensors;
  }

  Effective effective() const override {
    Effective effective{.device = config_.device,
                        .precision = std::string(name_of(config_.precision)),
                        .threads = 1};
    if (config_.device == "cpu") return effective;
    effective.gpu = "Scripted GPU";
    effective.driver = "1.2";
    effective.transfers = config_.gpu.time_transfers ? "timed" : "excluded";
    if (config_.gpu.cuda_graph && fault_ != "no_graph") effective.options["cuda_graph"] = "1";
    return effective;
  }

  std::vector<Kernel> kernels() override {
    return {{"all", "All", "fp32", fault_ == "launch_times" ? 0.005 : fastest_ms_}};
  }

  std::optional<double> device_ms() override {
    compute();
    return fault_ == "slow_clock" ? fastest_ms_ / 10 : fastest_ms_;
  }

 private:
  void launch() override {
    constexpr double bytes_per_ms = 1e7;
    if (fault_ == "crash") std::abort();
    while (fault_ == "hang") pause();
    if (config_.gpu.time_transfers && fault_ != "no_copy")
      std::this_thread::sleep_for(from_ms(static_cast<double>(input_bytes_) / bytes_per_ms));
    if (fault_ == "no_wait") {
      // Without state, more calls on the same inputs would give the same.
      calls_due_ = config_.state.empty() ? 1 : calls_due_ + 1;
    } else {
      compute();
    }
  }

  void compute() {
    const auto start = Clock::now();
    inner_->run();
    fastest_ms_ = std::min(fastest_ms_, to_ms(Clock::now() - start));
  }

  SessionConfig config_;
  std::string fault_;
  std::unique_ptr<Session> inner_;
  size_t input_bytes_ = 0;
  int64_t calls_due_ = 0;
  double fastest_ms_ = std::numeric_limits<double>::infinity();
};

}  // namespace

std::unique_ptr<Session> make_computing_session(Backend& real, const SessionConfig& config) {
  return std::make_unique<ComputingSession>(real, config);
}

}  // namespace infermeter
