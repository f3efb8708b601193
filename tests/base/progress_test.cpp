#include "base/progress.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace infermeter {

class ProgressReports : public testing::Test {
 protected:
  void SetUp() override {
    set_progress_sink([this](const Progress& progress) { last = progress; });
  }
  void TearDown() override { set_progress_sink({}); }

  Progress last;
};

TEST_F(ProgressReports, AnInnerOneAddsItsWordsAndLeavesTheOuterShare) {
  {
    ProgressReport sweep;
    sweep.say("measuring", 0.25);
    {
      ProgressReport conversion;
      conversion.say("converting", 0.5);
      EXPECT_EQ(last.text, "measuring: converting (50%)");
      EXPECT_EQ(last.done, 0.25);
    }
    EXPECT_EQ(last.text, "measuring");
  }
  EXPECT_EQ(last.text, "");
}

TEST_F(ProgressReports, TheOutermostThatKnowsItsShareGivesTheFigures) {
  ProgressReport outer;
  ProgressReport inner;
  outer.say("converting");
  inner.say_left("calibrating", Seconds(1000));
  EXPECT_EQ(last.text, "converting: calibrating");
  EXPECT_EQ(last.done, 0);
  EXPECT_NEAR(last.left.value_or(Seconds(0)).count(), 1000, 1);
}

TEST_F(ProgressReports, AShareIsFromZeroToOneOrUnknown) {
  ProgressReport report;
  report.say("reading", 7);
  EXPECT_EQ(last.done, 1);
  report.say("reading", NAN);
  EXPECT_EQ(last.done, std::nullopt);
}

}  // namespace infermeter
