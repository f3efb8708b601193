#include "commands/calibrate/calibrate.hpp"

#include <set>

#include "base/text.hpp"
#include "base/writing.hpp"
#include "commands/calibrate/check.hpp"
#include "commands/calibrate/timed_models.hpp"
#include "support/fake_host.hpp"
#include "support/helpers.hpp"
#include "support/sweeps.hpp"

namespace infermeter {
namespace {

struct Calibrated : FakeRuntimes {
  Calibrated() {
    host.script = [](const SessionConfig&) { return Script{.call_ms = 2, .load_ms = 400}; };
  }

  Setting run(Seconds budget, const std::string& device = "cpu", int64_t threads = 1) {
    Journal journal(path);
    const auto warn = [&](const std::string& text) { warnings += text; };
    return calibrate(runtimes,
                     {{.backend = "ort", .device = device, .threads = threads}, budget, {}, warn},
                     journal);
  }

  size_t loaders() const {
    std::set<int> workers;
    for (const FakeHost::Event& event : host.events) {
      if (event.action == Action::load) workers.insert(event.worker);
    }
    return workers.size();
  }

  Seconds spent() const { return host.time - Clock::time_point(); }

  Path path = runtimes.scratch().new_path(".journal");
  std::string warnings;
};

TEST(Calibration, FillsItsBudgetAndDoesNotPassIt) {
  Calibrated fake;
  const Setting setting = fake.run(Seconds(10));
  EXPECT_GT(fake.spent(), Seconds(9));
  EXPECT_LT(fake.spent(), Seconds(10.5));
  EXPECT_GT(setting.table.size(), 15);
  EXPECT_DOUBLE_EQ(setting.reference_ms, 2);
}

TEST(Calibration, GoesOnFromItsJournalAndCountsWhatThatSpent) {
  Calibrated fake;
  const size_t first = fake.run(Seconds(6)).table.size();
  EXPECT_GT(fake.run(Seconds(9)).table.size(), first);
  EXPECT_LT(fake.spent(), Seconds(9.5));
}

TEST(Calibration, AJournalThatWasCutOffLosesOnlyItsLastLine) {
  Calibrated fake;
  const size_t networks = fake.run(Seconds(6)).table.size();
  std::filesystem::resize_file(fake.path, std::filesystem::file_size(fake.path) - 5);
  EXPECT_EQ(fake.run(Seconds(1)).table.size(), networks - 1);
}

TEST(Calibration, CorrectsNoGpuTimeByTheHostsSpeed) {
  Calibrated fake;
  EXPECT_DOUBLE_EQ(fake.run(Seconds(5), "cuda").reference_ms, 1);
  EXPECT_EQ(fake.host.count(Action::round), fake.host.count(Action::load));
}

TEST(Calibration, KeepsAGpusProcessesAlthoughTheirLibrariesAreLarge) {
  Calibrated fake;
  fake.host.script = [](const SessionConfig&) {
    return Script{.load_ms = 400, .bytes = 6e8, .kernel_precision = "fp32"};
  };
  // Both forms of a network load at once, so each takes 0.4 s.
  EXPECT_GT(fake.run(Seconds(10), "cuda").table.size(), 18);
  EXPECT_EQ(fake.loaders(), 2);
}

TEST(Calibration, StartsAfreshOnAGpuAfterAFailure) {
  Calibrated fake;
  int loads = 0;
  fake.host.script = [&](const SessionConfig&) {
    return Script{.load_ms = 400,
                  .kernel_precision = "fp32",
                  .crashes_in = ++loads == 9 ? std::optional(Action::round) : std::nullopt};
  };
  fake.run(Seconds(6), "cuda");
  EXPECT_TRUE(contains(fake.warnings, "1 generated network did not run"));
  EXPECT_EQ(fake.loaders(), 4);
}

// For two seconds in three, threads that work together take half as long again.
TEST(Calibration, StandsForCoresThatLieCloseAndAllowsForOthers) {
  Calibrated fake;
  fake.host.script = [&](const SessionConfig& config) {
    return Script{.call_ms = 2, .load_ms = 20, .slowness = [&fake, is_pool = config.threads > 1] {
                    return is_pool && std::fmod(fake.spent().count(), 3) > 1 ? 1.5 : 1;
                  }};
  };
  const Setting setting = fake.run(Seconds(7), "cpu", fake.host.cores());
  EXPECT_GT(setting.table.size(), 20);
  for (const Sample& sample : setting.table) EXPECT_DOUBLE_EQ(sample.ms.value_or(2), 2);
  EXPECT_GE(setting.placement_factors.high, 1.5);
  EXPECT_TRUE(is_placed_as_usual({2, 2, 2, 2}, setting));
  EXPECT_FALSE(is_placed_as_usual({2, 2, 3, 3}, setting));
  EXPECT_TRUE(contains(fake.warnings, "the cores worked together at another speed"));
  // The journal holds what tells the two apart.
  EXPECT_EQ(fake.run(Seconds(1), "cpu", fake.host.cores()).table.size(), setting.table.size());
}

TEST(Calibration, LeavesNothingOutOnASteadyMachine) {
  Calibrated fake;
  fake.host.script = [](const SessionConfig&) { return Script{.call_ms = 2, .load_ms = 20}; };
  const Setting setting = fake.run(Seconds(6), "cpu", fake.host.cores());
  EXPECT_GT(setting.table.size(), 100);
  EXPECT_EQ(setting.placement_factors.high, 1);
  EXPECT_EQ(fake.warnings, "");
}

// The whole machine runs at half of the speed that it had in calibration.
TEST(PredictionCheck, AllowsForTheMachinesSpeedAndDescribesTheRowAsBenchDoes) {
  FakeRuntimes fake;
  fake.host.script = [](const SessionConfig& config) {
    return Script{.call_ms = config.precision == Precision::fp16 ? 6.0 : 2.0,
                  .kernel_precision = "fp16"};
  };
  const Setting setting{.backend = "ort", .runtime_version = "1.0", .reference_ms = 1};
  Record record{.point = {"op:Neg:8@float16", "ort", "cpu", Precision::fp16, 1, 1},
                .complete = true,
                .prediction = Prediction{}};
  SweepOptions options = sweep_of({});
  options.effort.iterations = 3;
  check_prediction(fake.runtimes, options, {.machine = fake.host.machine()}, setting,
                   Precision::fp32, record);
  ASSERT_EQ(record.reason, "");
  EXPECT_NEAR(record.summary->latency.median.value, 6, 1e-6);
  EXPECT_NEAR(record.prediction->checked_ms->value, 3, 1e-6);
  EXPECT_EQ(record.effective->kernels_by_precision.at("fp16"), 1);
  EXPECT_TRUE(has_warning(record.warnings, "only 3 processes ran"));
}

}  // namespace
}  // namespace infermeter
