#include "result/result_json.hpp"

#include "result/axes.hpp"
#include "result/resume.hpp"
#include "result/warning_kinds.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

Result sample() {
  Result result{.command = "infermeter bench m", .environment = {.cpu = "a processor"}};
  Record& row = result.records.emplace_back(
      measured({"m\"<é>", "ort", "cpu", Precision::fp32, 2, 4, {{"n", 3}}}, {1, 1.1, 1.2}));
  row.effective = {.device = "cpu", .threads = 2, .batch = 4, .options = {{"k", "v"}}};
  row.inputs = {{"x", "float32", {4, 3}, 0, true, "random"}};
  row.error = {1e-7, 2e-7};
  row.warn(warning::general, "a warning");
  result.records.emplace_back().fail(Status::crashed, "a reason");
  return result;
}

}  // namespace

TEST(ResultJson, SurvivesARoundTrip) {
  const std::string text = write_result_json(sample());
  EXPECT_EQ(write_result_json(parse_result_json(text)), text);
}

TEST(ResultJson, KeepsAGpusReadingsAndLeavesMissingOnesMissing) {
  Result result = sample();
  Record& row = result.records.front();
  row.point.gpu_flags = {"--cuda-graph"};
  row.idle_ms = 0.25;
  add_readings(row.measurement.gpu,
               {{.memory_mb = 900, .clock_mhz = 1980, .throttled_by = {{"power limit"}}}});
  add_readings(row.measurement.gpu,
               {{.memory_mb = 700, .clock_mhz = 1700, .throttled_by = std::set<std::string>()}});
  const Record read = parse_result_json(write_result_json(result)).records.front();
  EXPECT_EQ(read.point, row.point);
  EXPECT_EQ(read.idle_ms, 0.25);
  EXPECT_EQ(read.measurement.gpu->memory_mb, 900);
  EXPECT_EQ(read.measurement.gpu->clock_mhz, 1700);
  EXPECT_TRUE(read.measurement.gpu->is_throttled());
  EXPECT_FALSE(read.measurement.gpu->energy_mj);
}

TEST(ResultJson, ComparisonsAreReadAndChecked) {
  Result result = sample();
  result.records.push_back(result.records.front());
  result.comparisons = {{0, 2, {1.5, Interval{1.25, 1.75}}, true}};
  const std::string text = write_result_json(result);
  EXPECT_EQ(write_result_json(parse_result_json(text)), text);
  for (const char* row : {"\"b\": 1", "\"b\": 3", "\"b\": -1"}) {
    EXPECT_TRUE(throws([&] { parse_result_json(replace_all(text, "\"b\": 2", row)); },
                       "comparisons[0].b is not the index of a measured row"));
  }
}

TEST(ResultJson, ARowMayLackOnlyAnOptionalAxis) {
  const std::string text = write_result_json(sample());
  for (const Axis& axis : axes()) {
    const std::string name(axis.name);
    const auto read = [&] {
      return parse_result_json(replace_all(text, '"' + name + '"', "\"x\""));
    };
    if (axis.is_optional) {
      EXPECT_EQ(axis.text(read().records.front().point), axis.text(Case{}));
    } else {
      EXPECT_TRUE(throws(read, "results[0]." + name + " is missing"));
    }
  }
}

TEST(ResultJson, NamesThatAreNotUtf8CanBeResumed) {
  const auto planned = [](const std::string& model) {
    return Case{model, "ort", "cpu", Precision::fp32, 1, 1, {{"n\xff", 3}}};
  };
  const std::string saved = write_result_json({.records = {measured(planned("caf\xe9"), {1, 2})}});
  Result result{.records = {{.point = planned("caf\xe9")}}};
  resume_from(parse_result_json(saved), result);
  EXPECT_EQ(result.records.front().measurement.observations.size(), 2U);
  EXPECT_EQ(result.records.front().point, planned("caf\xe9"));

  Result other{.records = {{.point = planned("cafe")}}};
  EXPECT_TRUE(throws([&] { resume_from(parse_result_json(saved), other); }, "this command lacks"));
}

TEST(ResultJson, ANewerSchemaIsRefused) {
  EXPECT_TRUE(throws([] { parse_result_json(R"({"schema": 2, "results": []})"); }, "upgrade"));
}

TEST(ResultJson, FaultsAreNamedByField) {
  const std::string text = write_result_json(sample());
  const auto read = [&](const char* from, const char* to) {
    return [=] { parse_result_json(replace_all(text, from, to)); };
  };
  EXPECT_TRUE(throws(read("\"median\": ", "\"median\": -"), "results[0].latency_ms"));
  EXPECT_TRUE(throws(read("\"backend\"", "\"other\""), "results[0].backend is missing"));
  EXPECT_TRUE(throws(read("\"turn\": 1", "\"turn\": []"),
                     "results[0].measurement.observations[1].turn is not valid"));
  EXPECT_TRUE(throws(read("\"gpu\": null", "\"gpu\": 1"), "results[0].gpu is not an object"));
  EXPECT_TRUE(throws(read("\"calls_per_s\": 0.0", "\"calls_per_s\": 9"), "lacks `counted`"));
  EXPECT_TRUE(throws(read("\"crashed\"", "\"fine\""), "results[1].status"));
  EXPECT_TRUE(throws([] { parse_result_json(std::string(100000, '[')); }, "nests deeper"));
}

TEST(ResultJson, DamageIsRefusedAndNeverCrashes) {
  const auto read = [](const std::string& text) { write_result_json(parse_result_json(text)); };
  EXPECT_GT(count_refusals(write_result_json(sample()), read, 300), 100);
}

}  // namespace infermeter
