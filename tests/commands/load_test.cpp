#include "commands/sweep.hpp"
#include "result/result_json.hpp"
#include "support/fake_host.hpp"
#include "support/helpers.hpp"
#include "support/sweeps.hpp"

namespace infermeter {
namespace {

// Calls take 1 ms unless the script says otherwise, so 1,000 a second are the most.
struct Loaded {
  explicit Loaded(const std::string& rate, std::optional<LatencyLimit> limit = {})
      : options(sweep_of({"op:add:8:8"}, {{"rate", {rate}}})) {
    options.effort.limit = limit;
    options.effort.budget = Seconds(10);
  }

  Result result() const {
    FakeRuntimes fake;
    fake.host.script = [&](const SessionConfig&) { return script; };
    Sweep sweep(fake.runtimes, options);
    sweep.run([] {});
    return sweep.result();
  }
  Record row() const { return result().records.at(0); }

  SweepOptions options;
  Script script;
};

TEST(OpenLoad, WaitsAsLongAsAQueueWithFixedServiceShould) {
  for (const double load : {0.3, 0.6, 0.9}) {
    Loaded loaded(std::to_string(1000 * load));
    loaded.options.effort.iterations = load < 0.9 ? 300'000 : 2'000'000;
    const Record row = loaded.row();
    // The formula of Pollaczek and Khinchine, for an M/D/1 queue.
    EXPECT_NEAR((row.summary->latency.mean - 1) / (load / (2 * (1 - load))), 1, 0.03) << load;
    EXPECT_NEAR(row.load->utilisation, load, 1e-6);
    EXPECT_NEAR(row.load->achieved_rate / (1000 * load), 1, 0.01);
    EXPECT_EQ(row.load->verdict, LimitVerdict::met);
  }
}

// The queue shrinks by 1 ms for each request, so a stall of 50 ms delays 50 of them.
TEST(OpenLoad, ShowsAStallInEveryRequestThatItDelayed) {
  Loaded loaded("500", LatencyLimit{1.5});
  loaded.options.has_even_arrivals = true;
  loaded.script = {.stalled_call = 200, .stall_ms = 50};
  const Record row = loaded.row();
  EXPECT_EQ(row.load->late, 50 * std::ssize(row.measurement.observations));
  EXPECT_NEAR(row.summary->latency.max, 51, 1e-6);
  EXPECT_NEAR(row.time().value, 1, 1e-6);
}

TEST(OpenLoad, MissesAnyLimitWhenItsQueueKeepsGrowing) {
  for (const std::string rate : {"1050", "100000"}) {
    const Result result = Loaded(rate, LatencyLimit{1e6}).result();
    EXPECT_EQ(result.gate->outcome, GateOutcome::failed);
    EXPECT_EQ(result.gate->reason, "the queue keeps growing");
    EXPECT_TRUE(has_warning(result.records[0].warnings, "keeps growing"));
    EXPECT_LT(result.records[0].load->achieved_rate, 1001);
  }
}

TEST(OpenLoad, StopsOnceItKnowsAndSaysSoWhenItCannot) {
  const Record met = Loaded("500", LatencyLimit{20}).row();
  EXPECT_EQ(met.load->verdict, LimitVerdict::met);
  EXPECT_LE(met.measurement.observations.size(), 4);
  EXPECT_EQ(Loaded("500", LatencyLimit{1.5}).row().load->verdict, LimitVerdict::missed);
  // Far fewer than the 459 requests that could show a p99.
  const Result few = Loaded("2", LatencyLimit{20}).result();
  EXPECT_EQ(few.records[0].load->late, 0);
  EXPECT_EQ(few.gate->outcome, GateOutcome::undecided);
}

// The limits lie just to the wrong side of the true p99, which a long run gives.
TEST(OpenLoad, SeldomMakesAFalseClaimThoughSlowRequestsComeInBursts) {
  Loaded loaded("800");
  loaded.options.effort.iterations = 1'000'000;
  const double p99 = *loaded.row().summary->latency.p99;
  loaded.options.effort.iterations.reset();
  int false_claims = 0;
  int covered = 0;
  constexpr int runs = 40;
  for (int run = 0; run < runs; ++run) {
    loaded.options.inputs.options.seed = uint64_t{1000} * (run + 1);
    const bool is_met = run % 2 == 0;
    loaded.options.effort.limit = {p99 * (is_met ? 1.01 : 0.99)};
    const Load load = *loaded.row().load;
    false_claims += load.verdict == (is_met ? LimitVerdict::missed : LimitVerdict::met) ? 1 : 0;
    const auto& interval = load.tails_ms.at(2).interval;
    covered += !interval || (interval->low <= p99 && p99 <= interval->high) ? 1 : 0;
  }
  EXPECT_LE(false_claims, 2);
  EXPECT_GE(covered, 35);
}

TEST(OpenLoad, SaysWhenItsOwnSenderRanLate) {
  Loaded loaded("100");
  EXPECT_FALSE(has_warning(loaded.row().warnings, "was sent"));
  loaded.script.lag_ms = 0.5;
  EXPECT_TRUE(has_warning(loaded.row().warnings, "was sent 500 us late"));
  EXPECT_NEAR(loaded.row().load->sender_lag_ms, 0.5, 1e-6);
}

// By Erlang's formula for an M/D/1 queue, the p99 passes 6 ms at a load of about 0.63.
TEST(OpenLoad, FindsTheHighestRateBetweenOneThatHeldAndOneThatDidNot) {
  const Result result = Loaded("max", LatencyLimit{6}).result();
  const Load& load = *result.records[0].load;
  EXPECT_EQ(result.gate->outcome, GateOutcome::passed);
  EXPECT_EQ(load.rate, load.max_rate->low);
  EXPECT_GE(load.max_rate->low, 500);
  EXPECT_LT(load.max_rate->low, 640);
  EXPECT_GT(load.max_rate->high, 620);
  EXPECT_LT(load.max_rate->high, 750);
  EXPECT_EQ(write_result_json(parse_result_json(write_result_json(result))),
            write_result_json(result));

  const Result none = Loaded("max", LatencyLimit{0.5}).result();
  EXPECT_EQ(none.records[0].load->max_rate->low, 0);
  EXPECT_EQ(none.gate->outcome, GateOutcome::failed);
}

TEST(LatencyGate, JudgesCallsThatFollowOneAnother) {
  for (const auto& [limit_ms, outcome] :
       {std::pair(2.0, GateOutcome::passed), {0.5, GateOutcome::failed}})
    EXPECT_EQ(Loaded("", LatencyLimit{limit_ms}).result().gate->outcome, outcome);
  Loaded slow("", LatencyLimit{5000});
  slow.script.call_ms = 1000;
  EXPECT_EQ(slow.result().gate->outcome, GateOutcome::undecided);
}

}  // namespace
}  // namespace infermeter
