#include "result/figures.hpp"

#include <set>

#include "result/result_json.hpp"
#include "support/helpers.hpp"

namespace infermeter {

TEST(Figures, EachHasItsOwnNameAndSurvivesBeingSaved) {
  Record row = measured({"m", "ort", "cuda", Precision::int8, 1, 2}, std::vector<double>(30, 2));
  for (Observation& seen : row.measurement.observations) seen.device_ms = 1.5;
  row.summary = summarise(row.measurement);
  row.error = {0.25, 0.5};
  row.accuracy = {.samples = 10, .correct = 7, .top5 = 0.9, .loss = 0.3, .agreement = 0.8};
  row.conversion = {.from = Precision::fp32, .to = Precision::int8, .flops_share = 0.75};
  row.compilation = {40};
  row.work = {1e6, 1e5};
  row.idle_ms = 0.125;
  row.measurement.gpu = {900, 1980, {{"power limit"}}, 0, 300, 4};
  const Record read = parse_result_json(write_result_json({.records = {row}})).records.front();

  std::set<std::string_view> names;
  for (const Figure& figure : figures()) {
    EXPECT_TRUE(figure.name.empty() || names.insert(figure.name).second) << figure.name;
    EXPECT_EQ(figure.title.empty(), figure.places == 0) << figure.name;
    EXPECT_EQ(figure.of(read), figure.of(row)) << figure.name;
  }
  EXPECT_EQ(read.summary->device_ms, 1.5);
}

TEST(Figures, ASummaryHasTheMedianTimeAndTheLargestSize) {
  Measurement measurement;
  for (const double value : {1, 9, 2}) {
    Observation seen;
    seen.load_ms = seen.peak_memory_mb = value;
    measurement.add(seen, std::vector<double>{1});
  }
  EXPECT_EQ(summarise(measurement)->load_ms, 2);
  EXPECT_EQ(summarise(measurement)->peak_memory_mb, 9);
}

}  // namespace infermeter
