#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/text.hpp"
#include "commands/conformance/cases.hpp"

namespace infermeter {
namespace {

// The largest takes milliseconds on the fastest GPUs, and would take a minute on a software driver.
constexpr auto all_product_sizes = std::to_array<int64_t>({512, 2048, 4096});
// The smallest product has 512 times the layer's arithmetic.
constexpr double least_growth = 4;
// Calls of microseconds differ by any factor, from caches alone. These two are the largest product
// at 550 TFLOP/s, and the upload at 1.6 TB/s.
constexpr double least_product_ms = 0.25;
constexpr double least_upload_ms = 0.02;
// Clocks move between two readings, and launch times are wrong by a factor of 10 or more.
constexpr double agreement_factor = 2;

struct CallTime {
  double ms = std::numeric_limits<double>::infinity();
  double until_outputs_ms = ms;  // until they were on the host, which no runtime can do early
};

// Other programs only ever add time, so the fastest counts. Outputs are read after each call, since
// a runtime that does not wait would otherwise block on its full queue and seem to.
CallTime fastest_call(GraphRunner& runner) {
  constexpr int least_calls = 3;
  constexpr int most_calls = 20;
  const auto end = Clock::now() + std::chrono::milliseconds(200);
  CallTime fastest;
  for (int call = 0; call < least_calls || (call < most_calls && Clock::now() < end); ++call) {
    const auto start = Clock::now();
    const std::chrono::nanoseconds time(runner.ask({.action = Action::round}).times_ns.at(0));
    runner.outputs();
    fastest = {std::min(fastest.ms, to_ms(time)),
               std::min(fastest.until_outputs_ms, to_ms(Clock::now() - start))};
  }
  return fastest;
}

// Lets a GPU's clocks rise, and returns the round that follows.
Reply warm_round(GraphRunner& runner) {
  return runner.ask(
      {.action = Action::round, .round = {.max_calls = 20, .duration_ms = 100, .lead_in_ms = 100}});
}

double warm_call_ms(GraphRunner& runner) {
  return to_ms(std::chrono::nanoseconds(std::ranges::min(warm_round(runner).times_ns)));
}

struct Product {
  int64_t size = 0;
  CallTime time{};
  CallTime layer_time{};

  bool outlasts_layer(double times) const {
    // WebGPU's round trip takes milliseconds, which add to the work and do not grow with it.
    constexpr double longest_growing_ms = 1;
    const double growing_ms = std::min(layer_time.ms, longest_growing_ms);
    return time.ms >= std::max(layer_time.ms + (times - 1) * growing_ms, least_product_ms);
  }
  // Whether most of a long time passed after the call had returned.
  bool ends_late() const {
    constexpr double beyond_noise_ms = 50;
    return time.until_outputs_ms >
           std::max(beyond_noise_ms, 10 * std::max(time.ms, layer_time.until_outputs_ms));
  }
};

// Leaves loaded the smallest product whose arithmetic far outlasts a launch, or else the largest.
Product load_long_product(GraphRunner& runner) {
  const KnownGraph layer = layer_graph();
  runner.load(layer);
  runner.run(layer.inputs(0));
  Product product{.layer_time = fastest_call(runner)};
  for (const int64_t size : product_sizes(runner)) {
    const KnownGraph graph = product_graph(size);
    runner.load(graph);
    expect_right_call(runner, graph);
    product.size = size;
    product.time = fastest_call(runner);
    if (product.outlasts_layer(4 * least_growth) || product.ends_late()) break;
  }
  return product;
}

bool roughly_agree(double a, double b) {
  return a <= agreement_factor * b && b <= agreement_factor * a;
}

double kernel_sum_ms(GraphRunner& runner, const KnownGraph& graph) {
  runner.load(graph, {.profile = true});
  expect_right_call(runner, graph);
  warm_round(runner);
  double sum = 0;
  for (const Kernel& kernel : runner.ask({.action = Action::kernels}).kernels) sum += kernel.ms;
  if (!(sum > 0)) throw RunError("a profiled session gave no kernel times");
  return sum;
}

double upload_call_ms(GraphRunner& runner, const KnownGraph& upload, bool timed) {
  const std::string asked = timed ? "timed" : "excluded";
  const Effective& effective = runner.load(upload, {.time_transfers = timed});
  if (effective.transfers != asked) {
    if (effective.gpu.empty() || effective.transfers == "timed")
      throw UnsupportedError("its inputs and outputs cannot be kept on the device");
    throw RunError(fmt::format("the session does not say that transfers are {}", asked));
  }
  for (const uint64_t variant : {0, 1}) expect_right_call(runner, upload, variant);
  return fastest_call(runner).ms;
}

}  // namespace

std::span<const int64_t> product_sizes(const GraphRunner& runner) {
  // Each size would cost a compilation, and what these compile for is never a software driver.
  const bool only_largest = runner.compiles_ahead() || runner.device() == "tensorrt";
  return std::span(all_product_sizes).last(only_largest ? 1 : all_product_sizes.size());
}

std::string check_wait(GraphRunner& runner) {
  const Product product = load_long_product(runner);
  std::string seen =
      fmt::format("a product of size {} took {}, and one of size 64 took {}", product.size,
                  format_ms(product.time.ms), format_ms(product.layer_time.ms));
  if (!product.outlasts_layer(least_growth) || product.ends_late()) {
    throw RunError(
        fmt::format("{}; its outputs came after {}, so calls return before their work is done",
                    seen, format_ms(product.time.until_outputs_ms)));
  }
  return seen;
}

std::string check_device_time(GraphRunner& runner) {
  load_long_product(runner);
  const double call_ms = warm_call_ms(runner);
  const double device_ms = runner.ask({.action = Action::device_time}).device_ms;
  if (device_ms == 0) throw UnsupportedError("the runtime gives no time by the device's clock");
  std::string seen = fmt::format("the device's clock gave {} for a call of {}",
                                 format_ms(device_ms), format_ms(call_ms));
  if (!roughly_agree(device_ms, call_ms)) throw RunError(seen);
  return seen;
}

std::string check_nvml(GraphRunner& runner) {
  const KnownGraph layer = layer_graph();
  runner.load(layer);
  runner.run(layer.inputs(0));
  const std::optional<GpuReadings> readings = warm_round(runner).gpu;
  if (!readings || !readings->clock_mhz) {
    throw UnsupportedError(
        "no clock was read; NVML is libnvidia-ml.so.1, which comes with NVIDIA's driver");
  }
  const double clock_mhz = *readings->clock_mhz;
  const std::optional<double> memory_mb = readings->memory_mb;
  std::string seen =
      fmt::format("NVML read {:.0f} MHz, and {}", clock_mhz,
                  memory_mb ? format_bytes(*memory_mb * bytes_per_mb) + " for the worker"
                            : "could not tell the worker's memory");
  // Figures outside these come from a wrong unit or a wrong layout of a structure.
  const bool is_sound = clock_mhz >= 50 && clock_mhz <= 10'000 &&
                        (!memory_mb || (*memory_mb >= 1 && *memory_mb <= 1e6));
  if (!is_sound) throw RunError(seen + ", which no GPU gives");
  return seen;
}

std::string check_transfers(GraphRunner& runner) {
  const KnownGraph upload = upload_graph();
  const double excluded_ms = upload_call_ms(runner, upload, false);
  const double timed_ms = upload_call_ms(runner, upload, true);
  std::string seen = fmt::format(
      "a call on 32 MB of input took {} with transfers timed, and {} with them excluded",
      format_ms(timed_ms), format_ms(excluded_ms));
  if (timed_ms < 1.5 * excluded_ms + least_upload_ms)
    throw RunError(seen + ", so both make the copy or neither does");
  return seen;
}

std::string check_kernel_times(GraphRunner& runner) {
  const double layer_ms = kernel_sum_ms(runner, layer_graph());
  const int64_t size = load_long_product(runner).size;
  const double call_ms = warm_call_ms(runner);
  const double device_ms = runner.ask({.action = Action::device_time}).device_ms;
  const double whole_ms = device_ms > 0 ? device_ms : call_ms;
  const double product_ms = kernel_sum_ms(runner, product_graph(size));
  std::string seen = fmt::format(
      "kernels summed to {} of {} for a product of size {}, and to {} for one of size 64",
      format_ms(product_ms), format_ms(whole_ms), size, format_ms(layer_ms));
  if (product_ms < least_growth * layer_ms || !roughly_agree(product_ms, whole_ms))
    throw RunError(seen + ", so they are not the device's times");
  return seen;
}

}  // namespace infermeter
