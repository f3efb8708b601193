#include "prepare/pipeline.hpp"
#include "base/writing.hpp"
#include "support/fake_host.hpp"
#include "support/helpers.hpp"
#include "support/sweeps.hpp"

namespace infermeter {
namespace {

const std::string sum = "op:add:8:8";

TEST(Pipeline, CasesOfOneSizeShareOneRunOfTheReference) {
  FakeRuntimes fake;
  const SweepPlan plan(fake.runtimes, sweep_of({sum}, {{"threads", {"1", "2", "4"}}}));
  CasePipeline pipeline(plan);
  Result result = pipeline.blank_result();
  for (size_t row = 0; row < 3; ++row)
    EXPECT_EQ(pipeline.prepare(row, result.records[row]).config.threads, 1 << row);
  EXPECT_EQ(fake.host.count(Action::load), 1);
  EXPECT_EQ(result.environment.runtimes.at("ort"), "1.0");
}

TEST(Pipeline, TakesItsDefaultThreadsFromTheHost) {
  FakeRuntimes fake;
  const SweepPlan plan(fake.runtimes, sweep_of({sum}, {{"streams", {"1", "2"}}}));
  EXPECT_EQ(plan.rows()[0].point.threads, 8);
  EXPECT_EQ(plan.rows()[1].point.threads, 4);
}

TEST(Pipeline, CompilesOnceAndOnlyForABackEndThatNeedsIt) {
  FakeRuntimes fake;
  const SweepPlan plan(fake.runtimes, sweep_of({sum}, {{"backend", {"ort", "tvm"}}}));
  CasePipeline pipeline(plan);
  std::vector<Record> rows = pipeline.blank_result().records;
  EXPECT_EQ(pipeline.prepare(0, rows[0]).config.artifact_path, "");
  pipeline.prepare(1, rows[1]);
  EXPECT_EQ(map_file(pipeline.prepare(1, rows[1]).config.artifact_path).view(), "compiled");
  EXPECT_EQ(fake.host.count(Action::compile), 1);
  EXPECT_FALSE(rows[0].compilation);
  EXPECT_TRUE(rows[1].compilation);
}

TEST(Pipeline, FinishingARowRemovesItsFiles) {
  FakeRuntimes fake;
  const SweepPlan plan(fake.runtimes, sweep_of({sum}, {{"backend", {"tvm"}}}));
  CasePipeline pipeline(plan);
  Record record = pipeline.blank_result().records[0];
  const Task task = pipeline.prepare(0, record).task();
  ASSERT_TRUE(std::filesystem::exists(task.inputs));
  pipeline.finish(0, record);
  EXPECT_FALSE(std::filesystem::exists(task.inputs));
  EXPECT_FALSE(std::filesystem::exists(task.config.artifact_path));
}

TEST(Pipeline, RefusesWhatADeviceCannotDoBeforeAnyModelIsLoaded) {
  FakeRuntimes fake;
  SweepOptions options = sweep_of({sum}, {{"backend", {"ort", "tvm"}}, {"device", {"cuda"}}});
  options.gpu.channels_last = true;
  const SweepPlan plan(fake.runtimes, options);
  CasePipeline pipeline(plan);
  Record record;
  EXPECT_NO_THROW(pipeline.check_device(0));
  EXPECT_TRUE(throws<UnsupportedError>([&] { pipeline.prepare(1, record); }, "--channels-last"));
  EXPECT_EQ(fake.host.count(Action::load), 0);
}

// A back end explains a missing kernel by the precision that it is told.
TEST(Pipeline, EveryRunOfTheReferenceKnowsTheModelsPrecision) {
  FakeRuntimes fake;
  const SweepPlan plan(fake.runtimes, sweep_of({"op:Neg:1x8@float16"}, {{"batch", {"2"}}}));
  CasePipeline pipeline(plan);
  Record record;
  attempt(record, [&] { pipeline.convert(0, record); });
  EXPECT_GT(fake.host.count(Action::load), 1);
  for (const FakeHost::Event& event : fake.host.events) {
    if (event.action != Action::load) continue;
    EXPECT_EQ(event.config.precision, Precision::fp16);
  }
}

TEST(Fingerprint, FollowsTheBytesOfAnOperatorLibraryAndNotItsPath) {
  Scratch scratch;
  const auto with_library = [&](const std::string& bytes) {
    const Path library = scratch.new_path(".so");
    write_file(library, bytes);
    FakeRuntimes fake({.runtimes = {{"ort", {.op_libraries = {library}}}}});
    return SweepPlan(fake.runtimes, sweep_of({sum})).rows()[0].fingerprint;
  };
  EXPECT_EQ(with_library("one"), with_library("one"));
  EXPECT_NE(with_library("one"), with_library("two"));
}

// A released result resumes only while this text, and so its digest, stays as it was.
TEST(Fingerprint, OfAPlainCaseIsThatOfTheReleases) {
  FakeRuntimes fake;
  EXPECT_EQ(SweepPlan(fake.runtimes, sweep_of({sum})).rows()[0].fingerprint,
            digest(Blob(sum + " 1.0 {} [] all {} {} 0")));
}

}  // namespace
}  // namespace infermeter
