#include "tune/search.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "base/text.hpp"
#include "support/fake_host.hpp"
#include "tune/space.hpp"

namespace infermeter {
namespace {

struct Truth {
  double ms;
  Precision precision = Precision::fp32;
  int64_t batch = 1;
  int64_t threads = 0;  // 0 for settings that no other row has
  double tail = 1;      // how many times longer one call in twenty takes
  double error = 0;
  int64_t correct = 90;
  double converting_s = 0;
  int64_t kept = 100;  // of as many top choices
};

// A machine on which a process takes 0.2 s, and has a bias of its own.
class Simulation {
 public:
  explicit Simulation(std::vector<Truth> truths, double noise = 0.01, uint64_t seed = 0)
      : truths_(std::move(truths)), random_(seed), bias_(0, noise) {
    for (const Truth& truth : truths_) {
      const int64_t threads = truth.threads > 0 ? truth.threads : 100 + std::ssize(rows);
      rows.push_back(
          {.point = {.precision = truth.precision, .threads = threads, .batch = truth.batch}});
    }
  }

  Tuning run(const Criteria& criteria = {}, double budget_s = 60) {
    Search search{
        rows,
        criteria,
        {[&](const Rows& some, auto allowed) { return observe(some, allowed); },
         [&](size_t row, auto) {
           rows[row].accuracy = {.samples = 100, .correct = truths_[row].correct};
           return true;
         },
         [](size_t) {}, [&] { return spent; },
         [&](size_t row, auto) { return Agreement{100, truths_[row].kept, "y", "samples"}; }},
        Seconds(budget_s)};
    screen(search);
    const Tuning tuning = hold_final(search, race(search));
    Rows shown(rows.size());
    std::iota(shown.begin(), shown.end(), 0);
    finding = word_finding(search, tuning, shown);
    warnings = join(search.warnings.texts(), "\n");
    return tuning;
  }

  std::vector<Record> rows;
  std::map<size_t, int> processes;
  Seconds spent{0};
  std::string warnings;
  std::string finding;

 private:
  bool observe(const Rows& some, std::optional<Seconds> allowed) {
    const Seconds needed(0.2 * static_cast<double>(some.size()) + truths_[some[0]].converting_s);
    spent += std::min(needed, allowed.value_or(needed));
    if (allowed && needed > *allowed) return false;
    ++turn_;
    for (const size_t row : some) {
      const Truth& truth = truths_[row];
      const double ms = truth.ms * std::exp(bias_(random_));
      std::vector<double> calls(100, ms);
      std::fill_n(calls.begin(), 5, ms * truth.tail);
      rows[row].measurement.add({.turn = turn_, .round_medians_ms = {ms}}, calls);
      rows[row].summary = summarise(rows[row].measurement);
      rows[row].error = {truth.error};
      ++processes[row];
    }
    return true;
  }

  std::vector<Truth> truths_;
  std::mt19937_64 random_;
  std::normal_distribution<double> bias_;
  int64_t turn_ = 0;
};

TEST(Search, DropsAClearLoserAfterOneProcessAndTimesTheWinnerAfresh) {
  Simulation machine({{10}, {30}, {8}, {11}});
  const Tuning tuning = machine.run();
  EXPECT_EQ(tuning.pick, 2);
  EXPECT_EQ(tuning.baseline, 0);
  EXPECT_NEAR(tuning.gain->value, 1.25, 0.03);
  EXPECT_EQ(machine.processes[1], 1);
  EXPECT_LT(machine.rows[2].measurement.observations.size(), machine.processes[2]);
}

TEST(Search, KeepsTheUnchangedModelAmongItsEquals) {
  int changed = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const Tuning tuning = Simulation(std::vector<Truth>(12, {10}), 0.08, seed).run();
    changed += tuning.pick == 0 ? 0 : 1;
  }
  EXPECT_LE(changed, 12);
}

TEST(Search, FindsTheBestThroughNoise) {
  int found = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Simulation machine({{10}, {12}, {20}, {9.5}, {8}, {15}, {10.5}, {9}, {13}, {11}}, 0.08, seed);
    found += machine.run().pick == 4 ? 1 : 0;
  }
  EXPECT_GE(found, 90);
}

TEST(Search, ReportsTies) {
  const Tuning tuning = Simulation({{10}, {5}, {5}}, 0.002).run();
  ASSERT_EQ(tuning.ties.size(), 1);
  EXPECT_EQ(*tuning.pick + tuning.ties[0], 3);
}

TEST(Search, NeverPicksWrongAnswers) {
  const std::vector<Truth> truths = {{10},
                                     {.ms = 1, .error = 0.5},
                                     {2, Precision::int8},
                                     {.ms = 3, .correct = 88},
                                     {.ms = 7, .correct = 89}};
  Simulation machine(truths);
  machine.rows[2].conversion = {.converted_nodes = 1, .speed_only = true};
  EXPECT_EQ(machine.run({.max_drop = 0.01}).pick, 4);
}

TEST(Search, KeepsTheTopChoicesWhereLabelsCannotJudge) {
  std::vector<Truth> truths = {{10},
                               {.ms = 2, .precision = Precision::int8, .error = 0.005, .kept = 89},
                               {.ms = 5, .precision = Precision::bf16, .error = 0.005, .kept = 90}};
  Simulation unlabelled(truths);
  EXPECT_EQ(unlabelled.run({.min_agreement = 0.9}).pick, 2);
  EXPECT_TRUE(
      contains(unlabelled.finding, "does not count, as it keeps 89 of the 100 top choices"));
  const Criteria labelled{.max_drop = 0.01, .min_agreement = 0.9, .agreement_backs_labels = true};
  EXPECT_EQ(Simulation(truths).run(labelled).pick, 1);
  for (Truth& truth : truths) truth.correct = 10;
  EXPECT_EQ(Simulation(truths).run(labelled).pick, 2);
}

TEST(Search, PicksAnUncheckedRowOnlyIfItsFileIsUnchanged) {
  Simulation machine({{10}, {2}, {5}});
  for (Record& row : machine.rows) row.unchecked = "it has no source";
  machine.rows[1].effective = Effective{.batch = 1, .changes = {"the batch was rewritten"}};
  EXPECT_EQ(machine.run().pick, 2);
}

TEST(Finding, ClaimsOnlyWhatWasMeasured) {
  const auto finding = [](Simulation machine, const Criteria& criteria = {}) {
    machine.run(criteria, 10);
    return machine.finding;
  };
  const Truth slow{.ms = 1, .precision = Precision::fp16, .converting_s = 500};
  EXPECT_TRUE(finding(Simulation({{10}, {20}})).starts_with("Nothing beats"));
  EXPECT_TRUE(finding(Simulation({{10}, slow})).starts_with("No other case was timed"));
  EXPECT_TRUE(finding(Simulation({{10}, {20}, slow})).starts_with("No case was shown to beat"));
  EXPECT_TRUE(finding(Simulation({{10}, {.ms = 2, .error = 1}})).starts_with("No case was shown"));
  const std::string missed =
      finding(Simulation({{10}, slow}), {.max_latency_ms = 5, .percentile = 99.9});
  EXPECT_TRUE(missed.starts_with("Nothing was shown to meet"));
  EXPECT_TRUE(contains(missed, "no time for 1 more case"));
  EXPECT_FALSE(contains(missed, "p99.9 1"));
}

TEST(Search, AWideIntervalIsNoTie) {
  for (uint64_t seed = 0; seed < 20; ++seed)
    EXPECT_TRUE(Simulation({{10}, {10}}, 0.3, seed).run().ties.empty());
}

TEST(Search, JudgesTheLimitByTheTail) {
  const std::vector<Truth> truths = {{10}, {.ms = 2, .tail = 20}, {8}};
  EXPECT_EQ(Simulation(truths).run({.max_latency_ms = 12}).pick, 2);
  EXPECT_EQ(Simulation(truths).run({.max_latency_ms = 12, .percentile = 90}).pick, 1);
  const Tuning none = Simulation(truths).run({.max_latency_ms = 5});
  EXPECT_FALSE(none.met);
  EXPECT_EQ(none.pick, 2);
}

TEST(Search, ALimitIsUndecidedWithoutTheCallsToShowIt) {
  const Criteria rare{.max_latency_ms = 12, .percentile = 99.9};
  const Tuning brief = Simulation({{10}}).run(rare, 2);
  EXPECT_FALSE(brief.met);
  EXPECT_TRUE(brief.undecided);
  Simulation patient({{10}});
  EXPECT_TRUE(patient.run(rare).met);
  EXPECT_GE(patient.rows[0].measurement.calls(), 2995);
  EXPECT_FALSE(Simulation({{20}}).run(rare, 2).undecided);
}

TEST(Criteria, APercentileIsJudgedByItsLateCalls) {
  const auto judge = [](size_t calls, size_t late) {
    std::vector<double> times(calls, 1);
    std::fill_n(times.begin(), late, 3);
    Record row;
    row.measurement.add({}, times);
    row.summary = summarise(row.measurement);
    return Criteria{.max_latency_ms = 2}.judge_tail(row);
  };
  EXPECT_EQ(judge(298, 0), GateOutcome::undecided);
  EXPECT_EQ(judge(299, 0), GateOutcome::passed);
  EXPECT_EQ(judge(472, 1), GateOutcome::undecided);
  EXPECT_EQ(judge(473, 1), GateOutcome::passed);
  EXPECT_EQ(judge(30, 1), GateOutcome::undecided);
  EXPECT_EQ(judge(30, 3), GateOutcome::failed);
  EXPECT_EQ(judge(200'000, 1800), GateOutcome::passed);
}

TEST(Search, ClimbsTheBatchUntilItStopsPayingOrIsTooSlow) {
  std::vector<Truth> truths;
  for (int64_t batch = 1; batch <= 1024; batch *= 2) {
    const auto size = static_cast<double>(batch);
    truths.push_back({.ms = 8 + size + size * size / 8, .batch = batch, .threads = 1});
  }
  Simulation free(truths);
  EXPECT_EQ(free.rows[*free.run({.goal = Goal::throughput}).pick].point.batch, 8);
  EXPECT_FALSE(free.rows.back().summary);
  EXPECT_TRUE(contains(free.warnings, "stopped rising"));
  Simulation bound(truths);
  const Tuning tuning = bound.run({.goal = Goal::throughput, .max_latency_ms = 12});
  EXPECT_EQ(bound.rows[*tuning.pick].point.batch, 2);
  EXPECT_FALSE(bound.rows[3].summary);
}

TEST(Search, GivesUpASlowConversionAndKeepsToTheBudget) {
  const Truth slow{.ms = 1, .precision = Precision::fp16, .converting_s = 500};
  Simulation machine({{10}, slow, slow, {5}});
  EXPECT_EQ(machine.run({}, 10).pick, 3);
  EXPECT_LE(machine.spent.count(), 10);
  EXPECT_TRUE(contains(machine.warnings, "skipped 2 cases in fp16"));
}

SpaceRequest on_eight_cores(Goal goal) {
  const Case ort{.backend = "ort", .device = "cpu", .precision = Precision::fp32, .batch = 1};
  Case openvino = ort;
  openvino.backend = "openvino";
  return {.goal = goal,
          .targets = {ort, openvino},
          .cores = 8,
          .machine = {.architecture = "x86_64"},
          .backends = builtin_capabilities()};
}

TEST(Space, StartsWithTheDefaultAndNeverCrowdsTheCores) {
  const Space space = lay_out_space(on_eight_cores(Goal::throughput));
  EXPECT_EQ(describe_case(space.cases[0]), "ort on cpu, fp32, 8 threads, batch 1");
  EXPECT_EQ(space.cases.size(), 2 * (4 + 3));
  for (const Case& point : space.cases) EXPECT_LE(point.threads * point.streams, 8);
}

TEST(Space, TriesEveryProcessorThatTheQuotaAllows) {
  SpaceRequest request = on_eight_cores(Goal::throughput);
  request.machine.usable_cpus = 16;
  const auto beyond_the_cores = [&] {
    std::set<std::pair<int64_t, int64_t>> splits;
    for (const Case& point : lay_out_space(request).cases) {
      if (point.threads * point.streams > 8) splits.emplace(point.streams, point.threads);
    }
    return splits;
  };
  using Splits = decltype(beyond_the_cores());
  EXPECT_EQ(lay_out_space(request).cases[0].threads, 8);
  EXPECT_EQ(beyond_the_cores(), (Splits{{1, 16}, {2, 8}, {4, 4}, {8, 2}, {16, 1}}));
  request.goal = Goal::latency;
  EXPECT_EQ(beyond_the_cores(), (Splits{{1, 16}}));
  request.machine.cpu_quota = 8.5;
  EXPECT_TRUE(beyond_the_cores().empty());
}

TEST(Space, HasOnlyThePrecisionsThatCanWin) {
  SpaceRequest request = on_eight_cores(Goal::latency);
  request.given["threads"] = {"2"};
  EXPECT_EQ(lay_out_space(request).skipped.size(), 3);
  request.can_calibrate = true;
  request.machine.instruction_sets = {"avx512_bf16"};
  std::vector<std::string> cases;
  for (const Case& point : lay_out_space(request).cases)
    cases.push_back(point.backend + " " + std::string(name_of(point.precision)));
  EXPECT_EQ(join(cases, ", "), "ort fp32, openvino fp32, ort int8, openvino int8, openvino bf16");
  EXPECT_EQ(lay_out_space(request).skipped.back(), "bf16 on ort, which would only emulate it");
}

}  // namespace
}  // namespace infermeter
