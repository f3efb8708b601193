#include "predict/launch_fit.hpp"

#include <cmath>

#include "predict/regression.hpp"

namespace infermeter {
namespace {

// Of an H100 beside a Xeon, with ONNX Runtime.
constexpr WholeStep usual_step{1, 0.001, 0.069, LaunchCosts{0.0053, 0.0017}};
// A cost at twice the usual counts as much as one call that is off by this share.
constexpr double pull = 0.01;
constexpr int rounds = 12;

struct Call {
  CallWork work;
  double ms;
};

// One side's costs, from the calls that it held up.
class Side {
 public:
  explicit Side(const std::vector<double>& usual) {
    for (size_t cost = 0; cost < usual.size(); ++cost) {
      rows_.emplace_back(usual.size()).at(cost) = 1;
      targets_.push_back(usual[cost]);
      weights_.push_back(std::pow(pull / usual[cost], 2));
    }
  }

  void add(std::vector<double> amounts, double ms) {
    rows_.push_back(std::move(amounts));
    targets_.push_back(ms);
    weights_.push_back(1 / (ms * ms));
  }

  std::vector<double> costs() const { return fit_non_negative(rows_, targets_, weights_); }

 private:
  Matrix rows_;
  std::vector<double> targets_;
  std::vector<double> weights_;
};

WholeStep refit(const WholeStep& step, std::span<const Call> calls) {
  Side device({usual_step.scale, usual_step.launch->device_ms});
  Side host({usual_step.kernel_ms, usual_step.call_ms, usual_step.launch->host_ms});
  for (const auto& [work, ms] : calls) {
    if (step.computing_ms(work) > step.driving_ms(work)) {
      device.add({work.kernels_ms, work.launches}, ms);
    } else {
      host.add({work.kernels, 1, work.launches}, ms);
    }
  }
  const std::vector<double> computing = device.costs();
  const std::vector<double> driving = host.costs();
  // No call ends before its kernels have, but the profiler slows them a little.
  constexpr double least_scale = 0.9;
  return {std::max(computing[0], least_scale), driving[0], driving[1],
          LaunchCosts{driving[2], computing[1]}};
}

}  // namespace

WholeStep fit_launch_step(std::span<const Sample> table) {
  std::vector<Call> calls;
  for (const Sample& sample : table) {
    CallWork work{.kernels = static_cast<double>(sample.rows.size())};
    for (const TableRow& row : sample.rows) {
      work.kernels_ms += row.ms.value_or(0);
      work.launches += row.launches.value_or(row.ms ? 1 : 0);
    }
    if (sample.ms) calls.push_back({work, *sample.ms});
  }
  const auto misfit = [&](const WholeStep& step) {
    double sum = 0;
    for (const auto& [work, ms] : calls) sum += std::abs(std::log(step.ms(work) / ms));
    return sum;
  };
  // Which side holds a call up depends on the costs, so the search starts from several hosts.
  WholeStep best = usual_step;
  for (const double slowness : {0.25, 1.0, 4.0, 16.0}) {
    WholeStep step = usual_step;
    step.launch->host_ms *= slowness;
    for (int round = 0; round < rounds; ++round) step = refit(step, calls);
    if (misfit(step) < misfit(best)) best = step;
  }
  return best;
}

}  // namespace infermeter
