#include <fstream>

#include "base/writing.hpp"
#include "measure/scheduler.hpp"
#include "prepare/artifacts.hpp"
#include "support/fake_host.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

class ChangingFiles : public testing::Test {
 protected:
  void SetUp() override {
    write_file(file, "first");
    fake.runtimes.watched().add("a", file);
  }

  // Measures the models `a` and `b`, calling `at_load` as each worker of `a` loads.
  void measure(const std::function<void(int load)>& at_load) {
    int loads = 0;
    fake.host.script = [&](const SessionConfig& config) {
      if (config.model_path == "a") at_load(++loads);
      return Script{};
    };
    const SchedulerHooks hooks{
        .prepare =
            [&](size_t row) {
              return Task{{.backend = "ort", .model_path = rows[row].point.model}, {}};
            },
        .check = [](size_t, const Effective&, const TensorMap&) {},
        .changed = [](size_t) {}};
    measure_rows(fake.runtimes, rows, std::vector<RowGroup>{{0}, {1}}, {.iterations = 8}, hooks);
  }

  void compile() {
    const SessionConfig config{.backend = "tvm", .model_path = file};
    CachedCompilation(fake.runtimes, cache, config, "digest", scratch.new_path(".so"))
        .finish(rows[0]);
  }

  Scratch scratch;
  const Path file = scratch.folder() / "weights.data";
  const ArtifactCache cache{{scratch.folder() / "cache"}};
  FakeRuntimes fake;
  std::vector<Record> rows = {{.point = {.model = "a", .device = "cpu"}},
                              {.point = {.model = "b", .device = "cpu"}}};
};

TEST_F(ChangingFiles, OtherContentsFailOnlyTheRowsThatReadThem) {
  measure([&](int load) {
    if (load == 3) write_file(file, "other");
  });
  EXPECT_EQ(rows[0].status, Status::failed);
  EXPECT_TRUE(contains(rows[0].reason, "'weights.data' changed during the run"));
  EXPECT_FALSE(rows[0].summary);
  EXPECT_EQ(rows[1].measurement.calls(), 8);
}

TEST_F(ChangingFiles, AFileThatIsWrittenInPlaceAndGivenItsOldDateIsSeen) {
  const auto date = std::filesystem::last_write_time(file);
  // The kernel dates files by a clock that ticks every few milliseconds.
  usleep(20000);
  std::ofstream(file) << "other";
  std::filesystem::last_write_time(file, date);
  EXPECT_TRUE(throws<RunError>([&] { fake.runtimes.watched().check(rows[0].point); }, "changed"));
}

TEST_F(ChangingFiles, TheSameContentsCostOnlyTheWorkerThatWasLoading) {
  measure([&](int load) {
    if (load == 2) write_file(file, "first");
  });
  EXPECT_EQ(rows[0].measurement.calls(), 8);
  EXPECT_EQ(fake.host.started,
            rows[0].measurement.observations.size() + rows[1].measurement.observations.size() + 1);
}

TEST_F(ChangingFiles, WhatWasCompiledFromAChangedModelIsNotCached) {
  fake.runtimes.identify({.backend = "tvm"});
  fake.host.script = [&](const SessionConfig&) {
    write_file(file, "other");
    return Script{};
  };
  EXPECT_TRUE(throws<RunError>([&] { compile(); }, "changed during the run"));
  EXPECT_EQ(cache.usage().entries, 0);
}

TEST_F(ChangingFiles, AModelThatWasPutBackIsCompiledAgain) {
  fake.runtimes.identify({.backend = "tvm"});
  fake.host.script = [&](const SessionConfig&) {
    if (fake.host.count(Action::compile) == 0) write_file(file, "first");
    return Script{};
  };
  compile();
  EXPECT_EQ(fake.host.count(Action::compile), 2);
  EXPECT_EQ(cache.usage().entries, 1);
}

}  // namespace
}  // namespace infermeter
