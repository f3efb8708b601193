#pragma once

#include "backends/openvino/arithmetic.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// Kernel times from the counters of a request that was compiled with PERF_COUNT. They hold only
/// the mean of all runs, in whole microseconds, so single runs have to be worked out from
/// how the mean moves, with an error of a microsecond for each run so far.
class Counters {
 public:
  /// `api` and the request must outlive this.
  Counters(const OpenVinoApi& api, const CompiledModel& model, ov_infer_request_t* request)
      : api_(api), request_(request), arithmetic_(api, model, request) {}

  /// Call it after each run.
  void count_run();
  /// The nodes that ran, each with its typical time after the first run, or in it if it is the
  /// only one. A name lists the nodes that were fused into the kernel too, after ` + `.
  /// Unless it `needs_times`, the products that were too quick to be timed are among them.
  std::vector<Kernel> kernels(bool needs_times) const;

 private:
  std::vector<Kernel> read_means() const;

  const OpenVinoApi& api_;
  ov_infer_request_t* request_;
  Arithmetic arithmetic_;
  int64_t runs_ = 0;
  std::map<std::string, std::vector<double>> totals_ms_;  // after each of the first runs
};

}  // namespace infermeter
