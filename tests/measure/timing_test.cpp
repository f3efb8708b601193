#include "measure/quality.hpp"
#include "measure/stopping.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

using namespace std::chrono_literals;

struct FakeClock {
  Clock::time_point time;
  Clock::time_point now() const { return time; }
};

// A device whose launch returns at once, and whose work takes 20 ms.
class LateSession final : public Session {
 public:
  explicit LateSession(FakeClock& clock) : clock_(clock) {}
  void set_inputs(const TensorMap& /*inputs*/) override {}
  TensorMap outputs() override { return {}; }
  Effective effective() const override { return {}; }
  int launches = 0;

 private:
  void launch() override { ++launches; }
  void wait() override { clock_.time += 20ms; }
  FakeClock& clock_;
};

bool finished(const Effort& effort, const Record& record) {
  const std::vector cases = {&record.measurement};
  return is_finished(effort, cases, record.summary->latency.median);
}

std::vector<double> alternating(size_t count, double spread) {
  std::vector<double> medians(count);
  for (size_t i = 0; i < count; ++i) medians[i] = i % 2 == 0 ? 10 : 10 * (1 + spread);
  return medians;
}

std::string warnings_for(const std::vector<double>& medians) {
  return join(measurement_warnings(measured({}, medians).measurement, {}).texts(), "\n");
}

}  // namespace

TEST(Stopping, AnOpenGateGetsFourBudgets) {
  // Each process takes 0.1 s, and 0.85 s of each budget is planned.
  const auto is_over = [](size_t processes) {
    const Record side = measured({}, std::vector<double>(processes, 1));
    return is_out_of_time({.budget = Seconds(1)},
                          std::vector{&side.measurement, &side.measurement});
  };
  EXPECT_FALSE(is_over(33));
  EXPECT_TRUE(is_over(34));
}

// A call to a device returns before its work is done.
TEST(Timing, TheWaitIsTimedAndNotOnlyTheLaunch) {
  FakeClock clock;
  LateSession session(clock);
  std::vector<int64_t> times_ns(10);
  EXPECT_EQ(time_round(session, clock, {.max_calls = 100, .duration_ms = 50}, times_ns), 3);
  EXPECT_EQ(times_ns[0], 20'000'000);
  EXPECT_EQ(times_ns[2], 20'000'000);
}

TEST(Timing, TheLeadInIsNotTimedAndTheBufferBoundsTheRound) {
  FakeClock clock;
  LateSession session(clock);
  std::vector<int64_t> times_ns(2);
  EXPECT_EQ(time_round(session, clock, {100, 1000, 30}, times_ns), 2);
  EXPECT_EQ(session.launches, 4);
  EXPECT_EQ(times_ns[0], 20'000'000);
}

TEST(Warmup, GoesOnWhileTimesFall) {
  Warmup warmup({}, 20);
  for (const double ms : {8.0, 6.0, 6.1, 4.0, 4.0, 3.95}) {
    ASSERT_TRUE(warmup.next_round());
    warmup.add_round(std::vector{ms});
  }
  EXPECT_FALSE(warmup.next_round());
}

TEST(Warmup, ASlowModelGetsOneCall) {
  Warmup warmup({}, 3000);
  ASSERT_TRUE(warmup.next_round());
  warmup.add_round(std::vector{2000.0});
  EXPECT_FALSE(warmup.next_round());
}

TEST(Warmup, AFixedCountIsKept) {
  EXPECT_FALSE(Warmup({.warmup = 0}, 1).next_round());
  Warmup warmup({.warmup = 5}, 1);
  warmup.add_round(std::vector{1.0, 1.0});
  EXPECT_EQ(warmup.next_round()->max_calls, 3);
}

TEST(Warmup, AGpuGetsAFifthOfASecondAndUntilItsClockStopsRising) {
  const auto rounds_with = [](double rise) {
    Warmup warmup(Effort{}.on_device("cuda"), 10);
    for (double mhz = 345; warmup.next_round(); mhz = std::min(mhz * rise, 1980.0))
      warmup.add_round(std::vector{10.0}, mhz);
    return warmup.calls();
  };
  EXPECT_EQ(rounds_with(1), 20);
  // It takes 36 steps of 5% to come within 3% of the top.
  EXPECT_GT(rounds_with(1.05), 36);
}

TEST(Stopping, ByDefaultAGpuGetsFiveProcessesAndAP99) {
  const Effort usual = Effort{.budget = 10ms}.on_device("cuda");
  EXPECT_FALSE(finished(usual, measured({}, alternating(4, 0.2))));
  EXPECT_TRUE(finished(usual, measured({}, alternating(5, 0.2))));
  EXPECT_EQ(plan_share(usual, {}, 1000, 12).least_calls, 100);
  EXPECT_EQ(plan_share(usual, {}, 1000, 400).least_calls, 0);
  const Effort given = Effort{.budget = 10ms, .budget_is_given = true}.on_device("cuda");
  EXPECT_TRUE(finished(given, measured({}, alternating(3, 0.2))));
  EXPECT_EQ(plan_share(given, {}, 1000, 12).least_calls, 0);
}

TEST(Stopping, ATightIntervalStopsEarlyButNotTooEarly) {
  EXPECT_FALSE(finished({}, measured({}, alternating(7, 0.001))));
  EXPECT_TRUE(finished({}, measured({}, alternating(8, 0.001))));
  EXPECT_FALSE(finished({}, measured({}, alternating(8, 0.2))));
}

TEST(Stopping, ASpentBudgetStopsOnceThereAreThreeProcesses) {
  EXPECT_FALSE(finished({.budget = 10ms}, measured({}, alternating(2, 0.2))));
  EXPECT_TRUE(finished({.budget = 10ms}, measured({}, alternating(3, 0.2))));
}

TEST(Stopping, FixedIterationsAreSharedOutExactly) {
  for (const int64_t iterations : {1, 5, 8, 1001}) {
    Measurement measurement;
    while (measurement.calls() < iterations) {
      const Share share = plan_share({.iterations = iterations}, measurement, 50, 1);
      measurement.add({}, std::vector<double>(share.calls, 1));
    }
    EXPECT_EQ(measurement.calls(), iterations);
    EXPECT_EQ(measurement.observations.size(), std::min<int64_t>(iterations, 8));
  }
}

TEST(Quality, DoubtsAreNamedWithARemedy) {
  EXPECT_EQ(warnings_for(alternating(8, 0.01)), "");
  EXPECT_TRUE(warnings_for(alternating(8, 0.3)).starts_with("noisy"));
  EXPECT_TRUE(contains(warnings_for({10, 10.1, 10.2, 10.3, 10.4, 10.5, 10.6, 10.7}), "moved +7%"));
  EXPECT_TRUE(warnings_for({10, 10, 10}).starts_with("only 3 processes"));
  Result result;
  warn_of_machine(result, 0.02);
  EXPECT_TRUE(result.warnings.empty());
  warn_of_machine(result, 0.4);
  EXPECT_TRUE(contains(result.warnings.texts().at(0), "taskset"));
}

}  // namespace infermeter
