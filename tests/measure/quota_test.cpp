#include "measure/quality.hpp"
#include "measure/scheduler.hpp"
#include "result/result_json.hpp"
#include "result/resume.hpp"
#include "support/fake_host.hpp"
#include "support/helpers.hpp"
#include "support/sweeps.hpp"

namespace infermeter {
namespace {

// Each call takes a millisecond, and keeps all of its threads busy.
Result measure_under_quota(double quota, int64_t threads) {
  FakeRuntimes fake;
  fake.host.set_quota(quota);
  Result result{.environment = fake.host.machine(),
                .records = {{.point = {"m", "ort", "cpu", Precision::fp32, threads, 1}}}};
  const SchedulerHooks hooks{
      .prepare = [&](size_t) { return Task{{.backend = "ort", .threads = threads}, {}}; },
      .check = [&](size_t, const Effective& ran,
                   const TensorMap&) { result.records[0].effective = ran; },
      .changed = [](size_t) {}};
  measure_rows(fake.runtimes, result.records, std::vector<RowGroup>{{0}}, {.iterations = 40},
               hooks);
  warn_of_machine(result, 0);
  return parse_result_json(write_result_json(result));
}

TEST(Quota, ThroughputIsWhatItSustains) {
  const Record row = measure_under_quota(1.5, 4).records[0];
  EXPECT_NEAR(row.time().value, 1, 1e-9);
  EXPECT_NEAR(row.calls_per_s(), 1500.0 / 4, 1e-6);
  EXPECT_TRUE(has_warning(row.warnings, "4 threads where the container's quota"));
}

TEST(Quota, OneThatCoversTheThreadsChangesNothing) {
  const Record row = measure_under_quota(4, 4).records[0];
  EXPECT_NEAR(row.calls_per_s(), 1000, 1e-6);
  EXPECT_TRUE(row.warnings.empty());
}

TEST(Quota, ThrottledRoundsAreFlagged) {
  Record row = measured({}, {1, 1, 1, 1, 1});
  EXPECT_FALSE(has_warning(measurement_warnings(row.measurement, {}), "throttled"));
  row.measurement.observations[2].throttled_ms = 500;
  EXPECT_TRUE(has_warning(measurement_warnings(row.measurement, {}), "throttled"));
}

TEST(Quota, OnlyOneThatIsKnownToDifferStopsAResume) {
  const auto resume = [](double then, double now) {
    Result result = measure_under_quota(now, 1);
    resume_from(measure_under_quota(then, 1), result);
  };
  EXPECT_TRUE(throws([&] { resume(0, 2); }, "quota of processors was none, and is now 2"));
  EXPECT_TRUE(throws([&] { resume(2, 0.5); }, "was 2, and is now 0.5"));
  EXPECT_NO_THROW(resume(2, 2));
  EXPECT_NO_THROW(resume(64, 0));
  EXPECT_NO_THROW(resume(-1, 2));
}

}  // namespace
}  // namespace infermeter
