#include "measure/scheduler.hpp"
#include "support/fake_host.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

// Each row's model is named by its index, and follows the script at that index.
struct Scheduled : FakeRuntimes {
  explicit Scheduled(const std::vector<Script>& scripts, double memory_bytes = 1e9)
      : FakeRuntimes({.limits = {.memory_bytes = memory_bytes}}),
        records(scripts.size(), {.point = {.device = "cpu"}}) {
    host.script = [scripts](const SessionConfig& config) {
      return scripts.at(std::stoul(config.model_path));
    };
  }

  void run(const std::vector<RowGroup>& groups, const Effort& effort = {}) {
    measure_rows(runtimes, records, groups, effort, hooks);
  }

  std::vector<Record> records;
  std::vector<size_t> checked;
  SchedulerHooks hooks{
      .prepare =
          [&](size_t row) {
            return Task{{.backend = "ort",
                         .model_path = std::to_string(row),
                         .device = records[row].point.device}};
          },
      .check = [&](size_t row, const Effective&, const TensorMap&) { checked.push_back(row); },
      .changed = [](size_t) {}};
};

TEST(Scheduler, ReportsEachRowsOwnTimeFromSeveralProcessesAndChecksItOnce) {
  Scheduled sweep({{.call_ms = 2}, {.call_ms = 5}});
  sweep.run({{0}, {1}});
  for (const auto& [row, ms] : {std::pair(0, 2.0), {1, 5.0}}) {
    EXPECT_TRUE(sweep.records[row].is_whole());
    EXPECT_NEAR(sweep.records[row].summary->latency.median.value, ms, 1e-6);
    EXPECT_GE(sweep.records[row].measurement.observations.size(), 3);
    EXPECT_EQ(std::ranges::count(sweep.checked, row), 1);
  }
}

TEST(Scheduler, KeepsToTheBudgetWhenLoadingIsSlow) {
  Scheduled sweep({{.load_ms = 900}});
  sweep.run({{0}});
  EXPECT_LE(sweep.host.time - Clock::time_point(), Seconds(5.5));
  EXPECT_GE(sweep.records[0].measurement.observations.size(), 3);
}

TEST(Scheduler, RunsBothSidesOfAPairInEveryTurnWithTheirRoundsInterleaved) {
  Scheduled pair({{.call_ms = 1}, {.call_ms = 1.5}});
  std::vector<int> rounds_in_cycle;
  size_t seen = 0;
  pair.hooks.between_rounds = [&](int&) {
    const auto news =
        std::span(pair.host.events).subspan(std::exchange(seen, pair.host.events.size()));
    if (std::ranges::count(news, Action::load, &FakeHost::Event::action) > 0) return;
    std::set<int> workers;
    for (const auto& event : news)
      EXPECT_TRUE(event.action != Action::round || workers.insert(event.worker).second);
    rounds_in_cycle.push_back(static_cast<int>(workers.size()));
  };
  pair.run({{0, 1}});
  const auto ratios = paired_ratios(pair.records[0].measurement, pair.records[1].measurement);
  EXPECT_EQ(ratios.size(), pair.records[0].measurement.observations.size());
  EXPECT_NEAR(median(ratios), 1.5, 1e-6);
  EXPECT_GT(2 * std::ranges::count(rounds_in_cycle, 2), std::ssize(rounds_in_cycle));
}

TEST(Scheduler, GivesAFixedNumberOfCallsExactly) {
  Scheduled sweep({{}});
  sweep.run({{0}}, {.iterations = 37});
  EXPECT_EQ(sweep.records[0].measurement.calls(), 37);
}

TEST(Scheduler, ACrashAtAnyStepCostsThatRowOnly) {
  for (const Action step : {Action::load, Action::first_run, Action::round, Action::save_outputs}) {
    Scheduled pair({{.crashes_in = step}, {}});
    pair.run({{0, 1}});
    EXPECT_EQ(pair.records[0].status, Status::crashed);
    EXPECT_FALSE(pair.records[0].summary);
    EXPECT_TRUE(pair.records[1].is_whole());
    EXPECT_EQ(pair.host.resident_bytes, 0);
  }
}

TEST(Scheduler, ARowThatCannotBePreparedStartsNoWorker) {
  Scheduled sweep({{}});
  sweep.hooks.prepare = [](size_t) -> Task { throw UnsupportedError("no such operator"); };
  sweep.run({{0}});
  EXPECT_EQ(sweep.records[0].status, Status::unsupported);
  EXPECT_EQ(sweep.records[0].reason, "no such operator");
  EXPECT_EQ(sweep.host.started, 0);
}

TEST(Scheduler, RowsThatDoNotFitInMemoryTogetherTakeTurns) {
  Scheduled sweep({{.bytes = 400}, {.bytes = 700}, {.bytes = 700}, {.bytes = 1200}}, 1000);
  sweep.run({{0}, {1}, {2}, {3}});
  for (const size_t row : {0, 1, 2}) EXPECT_TRUE(sweep.records[row].is_whole()) << row;
  EXPECT_EQ(sweep.records[3].reason, "out of memory");
  EXPECT_LE(sweep.host.most_resident_bytes, 1000);
}

TEST(Scheduler, AGpuHoldsOneWorkerAtATime) {
  Scheduled pair({{.bytes = 100}, {.bytes = 100}});
  for (Record& record : pair.records) record.point.device = "cuda";
  pair.run({{0, 1}});
  EXPECT_EQ(pair.host.most_resident_bytes, 100);
  EXPECT_FALSE(paired_ratios(pair.records[0].measurement, pair.records[1].measurement).empty());
}

}  // namespace
}  // namespace infermeter
