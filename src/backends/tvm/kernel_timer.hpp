#pragma once

#include <map>
#include <string>
#include <vector>

#include "backends/tvm/api.hpp"
#include "backends/tvm/artifact.hpp"
#include "runtime/gpu/cupti.hpp"

namespace infermeter {

/// Times the kernels that a virtual machine calls, as its instrument.
class KernelTimer {
 public:
  /// `machine` must not run once this is gone.
  KernelTimer(const TvmApi& api, const TvmValue& machine, std::vector<TvmCall> calls,
              const SessionConfig& config);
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
  };
  struct Symbol {
    std::vector<size_t> sites;
    size_t calls_in_run = 0;
  };

  void on_call(std::string_view symbol, bool is_before);
  std::vector<double> times_of_spans() const;
  const TvmCall* call_at(const Site& site) const;

  std::vector<TvmCall> calls_;
  bool on_gpu_;
  std::unique_ptr<ActivityRecorder> recorder_;
  std::vector<Site> sites_;
  std::map<std::string, Symbol, std::less<>> symbols_;
  std::vector<HostSpan> spans_;  // of the calls, which on a GPU only launch
  std::vector<size_t> span_sites_;
  int64_t start_ns_ = 0;
  int64_t runs_ = 0;
};

}  // namespace infermeter
