#include "commands/sweep.hpp"
#include "result/resume.hpp"
#include "support/fake_host.hpp"
#include "support/helpers.hpp"
#include "support/sweeps.hpp"

namespace infermeter {
namespace {

const std::string small = "op:add:8:8";

Result run_sweep(FakeRuntimes& fake, const SweepOptions& options,
                 std::optional<Result> earlier = {}) {
  Sweep sweep(fake.runtimes, options);
  if (earlier) resume_from(std::move(*earlier), sweep.result());
  sweep.run([] {});
  return sweep.result();
}

SweepOptions with_calls(int64_t calls, SweepOptions options = sweep_of({small})) {
  options.effort.iterations = calls;
  return options;
}

TEST(SweepCommand, ARowSaysWhatRanAndHowFarItsOutputsAreFromTheReference) {
  FakeRuntimes fake;
  fake.host.script = [](const SessionConfig& config) {
    return config.backend == "openvino" ? Script{.output = 1.05, .threads = 3} : Script{};
  };
  const Result result = run_sweep(fake, sweep_of({small}, {{"backend", {"ort", "openvino"}}}));
  EXPECT_EQ(result.records[0].error->rel_l2, 0);
  EXPECT_NEAR(result.records[1].error->rel_l2, 0.05, 1e-6);
  EXPECT_EQ(result.records[1].effective->threads, 3);
  EXPECT_TRUE(has_warning(result.records[1].warnings, "ran with 3 threads, not the 8"));
}

TEST(SweepCommand, ResumingAddsOnlyTheCallsThatAreMissing) {
  FakeRuntimes fake;
  const Result first = run_sweep(fake, with_calls(3));
  EXPECT_EQ(run_sweep(fake, with_calls(10), first).records[0].measurement.calls(), 10);
  const int64_t rounds = fake.host.count(Action::round);
  EXPECT_TRUE(run_sweep(fake, with_calls(3), first).complete());
  EXPECT_EQ(fake.host.count(Action::round), rounds);
}

TEST(SweepCommand, AFailedResumeKeepsTheSavedFigures) {
  FakeRuntimes fake;
  const Result first = run_sweep(fake, with_calls(3));
  fake.host.script = [](const SessionConfig&) { return Script{.crashes_in = Action::round}; };
  const Record row = run_sweep(fake, with_calls(10), first).records[0];
  EXPECT_EQ(row.measurement.calls(), 3);
  EXPECT_EQ(row.resume_failure, "crashed: it crashed");
}

TEST(SweepCommand, AnotherVersionOfTheRuntimeIsNotPooled) {
  FakeRuntimes before;
  FakeRuntimes after;
  after.host.version = "2.0";
  const Result first = run_sweep(before, with_calls(3));
  EXPECT_THROW(run_sweep(after, with_calls(10), first), InputError);
}

TEST(SweepCommand, AGateFailsOnlyPastItsLimit) {
  for (const auto& [ms, outcome] :
       {std::pair(1.02, GateOutcome::passed), {1.2, GateOutcome::failed}}) {
    FakeRuntimes fake;
    SweepOptions options = sweep_of({small, "op:Add:8:8"});
    options.paired = true;
    options.gate.max_slowdown = 0.05;
    std::string path_of_a;
    fake.host.script = [&](const SessionConfig& config) {
      if (path_of_a.empty()) path_of_a = config.model_path;
      return Script{.call_ms = config.model_path == path_of_a ? 1 : ms};
    };
    const Result result = run_sweep(fake, options);
    EXPECT_NEAR(result.comparisons.at(0).ratio.value, ms, 1e-3);
    EXPECT_EQ(result.gate->outcome, outcome);
  }
}

}  // namespace
}  // namespace infermeter
