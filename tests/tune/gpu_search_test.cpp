// Searches on a scripted GPU, whose times are ResNet-50's on an H100.

#include <gtest/gtest.h>

#include <algorithm>

#include "base/text.hpp"
#include "support/fake_host.hpp"
#include "tune/search.hpp"
#include "tune/space.hpp"

namespace infermeter {
namespace {

// At batches of 1 and 32. The settings that were not measured are put between those that were.
const std::map<std::string, std::pair<double, double>> h100_ms = {
    {"fp32", {2.37, 12.25}},
    {"fp16", {1.35, 4.40}},
    {"fp16 --cuda-graph", {0.76, 4.05}},
    {"fp32 --channels-last --cuda-graph --tf32", {0.66, 4.66}},
    {"fp16 --channels-last --cuda-graph", {0.52, 3.32}},
};

double call_ms(const Case& point) {
  const auto batch = static_cast<double>(point.batch);
  if (point.device == "cpu") return 9 * batch;
  const auto known = h100_ms.find(
      std::string(trim(std::string(name_of(point.precision)) + " " + format_gpu_flags(point))));
  const auto [one, many] = known == h100_ms.end() ? std::pair(1.5, 8.0) : known->second;
  return one + (many - one) * (batch - 1) / 31;
}

SpaceRequest beside_a_gpu(Goal goal, const std::vector<int64_t>& batches = {1}) {
  SpaceRequest request{.goal = goal,
                       .cores = 16,
                       .machine = {.architecture = "x86_64"},
                       .backends = builtin_capabilities()};
  for (const auto& [backend, device] :
       {std::pair("ort", "cpu"), {"tvm", "cuda"}, {"ort", "cuda"}}) {
    for (const int64_t batch : batches)
      request.targets.push_back(
          {.backend = backend, .device = device, .precision = Precision::fp32, .batch = batch});
  }
  return request;
}

// A GPU's process takes 1.5 s, the conversion to fp16 takes 10, and TVM never finishes compiling.
struct GpuSearch {
  explicit GpuSearch(const SpaceRequest& request, double half_error = 1e-3) {
    const Space space = lay_out_space(request);
    for (const Case& point : space.cases) rows.push_back({.point = point});
    const auto observe = [&](const Rows& some, std::optional<Seconds> allowed) {
      Seconds needed{0};
      for (const size_t row : some) needed += process_time(rows[row].point);
      spent += std::min(needed, allowed.value_or(needed));
      if (allowed && needed > *allowed) return false;
      ++turn;
      for (const size_t row : some) {
        Record& record = rows[row];
        const double ms =
            call_ms(record.point) * (1 + 0.002 * static_cast<double>((turn + row) % 3));
        record.measurement.add({.turn = static_cast<int64_t>(turn), .round_medians_ms = {ms}},
                               std::vector(100, ms));
        record.summary = summarise(record.measurement);
        record.error = {record.point.precision == Precision::fp16 ? half_error : 0};
        is_converted = is_converted || record.point.precision == Precision::fp16;
      }
      return true;
    };
    Search search{
        .rows = rows,
        .criteria = {.goal = request.goal},
        .hooks = {observe, [](size_t, auto) { return true; }, [](size_t) {}, [&] { return spent; }},
        .budget = Seconds(60),
        .compiled = space.compiled};
    screen(search);
    pick = describe_case(rows.at(hold_final(search, race(search)).pick.value()).point);
    warnings = join(search.warnings.texts(), "\n");
  }

  Seconds process_time(const Case& point) const {
    if (point.backend == "tvm") return Seconds(1000);
    return Seconds(point.device == "cpu"
                       ? 0.4
                       : (point.precision == Precision::fp16 && !is_converted ? 11.5 : 1.5));
  }

  std::vector<Record> rows;
  Seconds spent{0};
  size_t turn = 0;
  bool is_converted = false;
  std::string pick;
  std::string warnings;
};

TEST(GpuSearch, PicksTheFastestWithinTheDefaultBudget) {
  const GpuSearch search(beside_a_gpu(Goal::latency));
  EXPECT_EQ(search.pick, "ort on cuda, fp16, 16 threads, batch 1, --channels-last --cuda-graph");
  EXPECT_LE(search.spent.count(), 60);
  EXPECT_TRUE(contains(search.warnings, "on cpu, which is far behind"));
}

TEST(GpuSearch, FallsBackOnTf32WhenFp16IsTooFarOff) {
  EXPECT_EQ(GpuSearch(beside_a_gpu(Goal::latency), 0.5).pick,
            "ort on cuda, fp32, 16 threads, batch 1, --channels-last --cuda-graph --tf32");
}

TEST(GpuSearch, ASlowCompilerLeavesTimeToClimbTheBatches) {
  const GpuSearch search(beside_a_gpu(Goal::throughput, {1, 2, 4, 8, 16, 32}));
  EXPECT_EQ(search.pick, "ort on cuda, fp16, 16 threads, batch 32, --channels-last --cuda-graph");
}

TEST(GpuSearch, SwitchesOnNothingThatCannotMatterOrWasRuledOut) {
  SpaceRequest request = beside_a_gpu(Goal::latency);
  request.given["precision"] = {"fp32"};
  request.has_convolutions = false;
  std::set<std::string> tried;
  for (const Case& point : lay_out_space(request).cases) tried.insert(format_gpu_flags(point));
  EXPECT_EQ(tried, (std::set<std::string>{"", "--cuda-graph"}));
}

}  // namespace
}  // namespace infermeter
