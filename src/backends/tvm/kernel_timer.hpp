#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "backends/tvm/api.hpp"
#include "backends/tvm/artifact.hpp"
#include "base/clock.hpp"

namespace infermeter {

/// Times the kernels that a virtual machine calls, as its instrument.
class KernelTimer {
 public:
  /// `machine` must not run once this is gone. `synchronise` waits for its device.
  KernelTimer(const TvmApi& api, const TvmValue& machine, std::vector<TvmCall> calls,
              std::function<void()> synchronise);
  KernelTimer(const KernelTimer&) = delete;
  KernelTimer& operator=(const KernelTimer&) = delete;

  /// Call it before each run.
  void start_run();
  /// As Session::kernels. A name lists the ONNX values that the kernel computes, between ` + `, or
  /// else is the kernel's symbol.
  std::vector<Kernel> kernels() const;

 private:
  // A symbol that is called at several places is a kernel at each.
  struct Site {
    std::string symbol;
    size_t occurrence;
    std::vector<double> times_ms{};
  };
  struct Symbol {
    std::vector<size_t> sites;
    size_t calls_in_run = 0;
  };

  void on_call(std::string_view symbol, bool is_before);
  const TvmCall* call_at(const Site& site) const;

  std::vector<TvmCall> calls_;
  std::function<void()> synchronise_;
  std::vector<Site> sites_;
  std::map<std::string, Symbol, std::less<>> symbols_;
  Clock::time_point start_;
  int64_t runs_ = 0;
};

}  // namespace infermeter
