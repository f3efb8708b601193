#include "report/formats.hpp"

#include <cmath>

#include "report/grid.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

Result two_rows(const std::string& model) {
  Result result{.environment = {.cpu = "Some CPU", .usable_cpus = 2}};
  result.records = {measured({model, "ort", "cpu", Precision::fp32, 1, 4}, {2, 2, 2}),
                    {.point = {model, "ort", "cpu", Precision::fp32, 2, 4}}};
  result.records[0].error = {1.5e-7, 1e-6};
  result.records[1].fail(Status::crashed, "it died");
  return result;
}

}  // namespace

TEST(Terminal, ShowsSharedSettingsOnceAndFailuresWithTheirReason) {
  EXPECT_EQ(
      write_terminal(two_rows("m.onnx")),
      "In row 1, a call takes 2.00 ms (95% interval 1.99 ms to 2.01 ms), at 2.00k samples/s.\n"
      "Row 2 did not run.\n"
      "\n"
      "model m.onnx, backend ort, device cpu, precision fp32, batch 4\n"
      "Some CPU, 2 processors\n"
      "\n"
      "#  threads   median    95%  per sample  samples/s    error\n"
      "1        1  2.00 ms  ±0.5%      500 us      2.00k  1.5e-07\n"
      "2        2                                                  crashed\n"
      "\n"
      "#  calls/s     mean   std      p90  p95  p99  load  1st run  warm-up  memory\n"
      "1      500  2.00 ms  0 us  2.00 ms    -    -  0 us     0 us     0 us     0 B\n"
      "\n"
      "row 2: crashed: it died\n");
}

TEST(Terminal, FitsAHundredColumnsWhateverVaries) {
  Random random(3);
  Result result;
  for (int64_t row = 0; row < 120; ++row) {
    const std::string word = std::string(random.integer(1, 150), 'm');
    const double ms = std::pow(10, random.uniform(-3, 5));
    result.records.push_back(measured({word,
                                       row % 2 == 0 ? "ort" : "openvino",
                                       "cpu",
                                       row % 3 == 0 ? Precision::fp32 : Precision::int8,
                                       row,
                                       row * 999,
                                       {{word, row}}},
                                      {ms, 2 * ms, 30 * ms}));
    if (row % 7 == 0) result.records.back().fail(Status::unsupported, word + word);
  }
  for (const std::string& line : split(write_terminal(result), "\n")) {
    EXPECT_LE(text_width(line), terminal_width) << line;
  }
}

TEST(Formats, NamesStayText) {
  const Result result = two_rows("=1+1,\"<b>|\x1b");
  EXPECT_TRUE(contains(write_csv(result), "\n\"'=1+1,\"\"<b>|\\x1b\",ort,"));
  EXPECT_TRUE(contains(write_markdown(result), "=1+1,\"&lt;b&gt;\\|\\\\x1b"));
  EXPECT_FALSE(contains(write_terminal(result), "\x1b"));
}

}  // namespace infermeter
