#include "predict/imports/slim_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "base/text.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

SlimTable load_slim_table(const Path& path) {
  return parse_slim_table(map_file(path).view(), path);
}

using namespace std::string_literals;

const std::string conv =
    "conv2d in=(-1, 3, 224, 224) weight=(24, 3, 3, 3) out=(-1, 24, 112, 112) pad=1 stride=2 "
    "group=1 dilation=1 ";
const std::string relu = "relu in=(1, 8) out=(1, 8)";

std::string little_endian(uint64_t value, int bytes) {
  std::string out;
  for (; bytes > 0; --bytes, value >>= 8U) out += static_cast<char>(value);
  return out;
}
std::string text(const std::string& word) { return "X" + little_endian(word.size(), 4) + word; }
std::string real(double ms) {
  return "G" + little_endian(__builtin_bswap64(std::bit_cast<uint64_t>(ms)), 8);
}
std::string dictionary(const std::string& items) { return "\x80\x03}q\0("s + items + "u."; }
SlimTable table_of(const std::string& bytes) { return parse_slim_table(bytes, "t.pkl"); }

TEST(SlimKey, ReadsAConvolutionAtEachPrecision) {
  const SlimKey key = parse_slim_key(conv + "quant=None bit_length=None");
  EXPECT_EQ(key.type, "conv2d");
  EXPECT_EQ(key.inputs, (std::vector<Shape>{{-1, 3, 224, 224}}));
  EXPECT_EQ(key.weight, (Shape{24, 3, 3, 3}));
  EXPECT_EQ(key.output, (Shape{-1, 24, 112, 112}));
  EXPECT_EQ(key.number("stride"), 2);
  EXPECT_EQ(key.fields.size(), 4);
  EXPECT_EQ(key.precision, Precision::fp32);
  EXPECT_EQ(parse_slim_key(conv + "quant=False bit_length=None"), key);
  EXPECT_EQ(parse_slim_key(conv + "quant=True bit_length=8").precision, Precision::int8);
  EXPECT_EQ(parse_slim_key(conv + "quant=True bit_length=16").precision, Precision::fp16);
  EXPECT_EQ(parse_slim_key(relu).precision, Precision::unset);
}

TEST(SlimKey, ReadsTheOddSpellings) {
  const SlimKey pool = parse_slim_key(
      "pool2d in=(1, 4, 8, 8) out=(1, 4, 4, 4) stride=2 kernel=3x3 pad=1 flag_global=0 type=max)");
  EXPECT_EQ(pool.fields.at("type"), "max");
  EXPECT_EQ(pool.numbers("kernel"), (std::vector<double>{3, 3}));
  EXPECT_EQ(parse_slim_key("concat in=(1, 2)(1, 3) axis=1 out=(1, 5)").inputs,
            (std::vector<Shape>{{1, 2}, {1, 3}}));
  EXPECT_EQ(parse_slim_key("elementwise_add X=(1, 9) Y=(9,) axis=-1 out=(1, 9)").inputs,
            (std::vector<Shape>{{1, 9}, {9}}));
  const SlimKey squeeze = parse_slim_key("squeeze2 in=(1, 3, 1, 1) axes=[2, 3]  out=(1, 3)");
  EXPECT_EQ(squeeze.numbers("axes"), (std::vector<double>{2, 3}));
  EXPECT_EQ(squeeze.output, (Shape{1, 3}));
  EXPECT_EQ(parse_slim_key("fill_constant"), SlimKey{"fill_constant"});
  EXPECT_EQ(parse_slim_key("uniform_random shape=[-1, 1]").number("shape"), -1);
  EXPECT_FALSE(parse_slim_key("flatten in=(1, 2) stop_axis=None").fields.contains("stop_axis"));
}

TEST(SlimKey, SaysWhatIsWrong) {
  for (const auto& [key, why] : std::vector<std::pair<std::string, std::string>>{
           {"", "type"},
           {"epoch", "no input shape"},
           {"conv2d", "four sizes"},
           {"relu in=(1, 8", "brackets"},
           {"relu in=(1, a)", "'in' is not a shape"},
           {"relu in=(1, -5)", "'in' is not a shape"},
           {"relu in=(1,) in=(2,)", "twice"},
           {"relu in=(1,) out=", "name=value"},
           {"relu in=(99999999, 99999999)", "limit"},
           {replace_all(conv, "stride=2", "stride=0"), "'stride'"},
           {conv + "bit_length=3", "bit_length"}}) {
    EXPECT_TRUE(throws([&] { parse_slim_key(key); }, why)) << key;
  }
}

TEST(SlimTable, ReturnsWhatWasWritten) {
  Random random(3);
  std::string items;
  std::vector<std::pair<std::vector<Shape>, double>> written;
  for (int row = 0; row < 200; ++row) {
    auto& [shapes, ms] = written.emplace_back(random.integer(1, 4), random.uniform(0, 50));
    std::string key = "concat in=";
    for (Shape& shape : shapes) {
      shape.resize(random.integer(0, 4));
      for (int64_t& size : shape) size = random.integer(-1, 200);
      key += fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
    }
    items += text(fmt::format("{}{}axis={}", key, row % 2 == 0 ? " " : "  ", row)) + real(ms);
  }
  const SlimTable table = table_of(dictionary(items));
  ASSERT_EQ(table.rows.size(), written.size());
  for (size_t row = 0; row < written.size(); ++row) {
    EXPECT_EQ(std::pair(table.rows[row].key.inputs, table.rows[row].ms), written[row]);
  }
  EXPECT_TRUE(table.warnings.empty());
}

TEST(SlimTable, ReadsEachProtocolAsPythonWritesIt) {
  for (int protocol = 2; protocol <= 5; ++protocol) {
    const SlimTable table = load_slim_table(Path(INFERMETER_TESTS_FOLDER) /
                                            fmt::format("samples/paddle/protocol{}.pkl", protocol));
    ASSERT_EQ(table.rows.size(), 3);
    EXPECT_EQ(table.rows[0].key.precision, Precision::int8);
    EXPECT_EQ(table.rows[0].ms, 1.25);
    EXPECT_EQ(table.rows[1].ms, 300);
    EXPECT_EQ(table.rows[2].key.type, "cast");
    const std::string warnings = join(table.warnings.texts(), "\n");
    EXPECT_TRUE(contains(warnings, "skipped 1 row with a malformed key"));
    EXPECT_TRUE(contains(warnings, "skipped 1 row with a time"));
  }
}

TEST(SlimTable, TakesTheLaterOfTwoEqualKeys) {
  const SlimTable table = table_of(dictionary(text(relu) + "q\x01" + real(1) + "h\x01K\x07"));
  ASSERT_EQ(table.rows.size(), 1);
  EXPECT_EQ(table.rows[0].ms, 7);
}

TEST(SlimTable, TakesTheDeviceAndThreadsFromTheName) {
  const std::string bytes = dictionary(text(relu) + real(1));
  const SlimTable table = parse_slim_table(bytes, "threads_9/SD710_threads_4_power_mode_0.pkl");
  EXPECT_EQ(table.device, "SD710");
  EXPECT_EQ(table.threads, 4);
  EXPECT_EQ(parse_slim_table(bytes, "threads_9/conv2d.pkl").threads, std::nullopt);
}

TEST(SlimTable, NamesAndCountsWhatItSkips) {
  std::string items = text(relu) + real(1) + "N" + real(1);
  for (int i = 0; i < 4; ++i) items += text(fmt::format("relu in=({}", i)) + real(1);
  items += text("cast") + real(-2) + text("range") + real(NAN) + text("expand") + real(INFINITY);
  const SlimTable table = table_of(dictionary(items + text("fill_constant") + text("1")));
  EXPECT_EQ(table.rows.size(), 1);
  EXPECT_EQ(table.warnings.texts(),
            (std::vector<std::string>{
                "in 't.pkl', skipped 5 rows with a malformed key: a key of type None (it is not "
                "text), 'relu in=(0' (its brackets do not match), 'relu in=(1' (its brackets do "
                "not match) and 2 more",
                "in 't.pkl', skipped 4 rows with a time that is negative or not a finite number: "
                "'cast' (-2 ms), 'range' (nan ms), 'expand' (inf ms) and 1 more"}));
}

TEST(SlimTable, RefusesWhatIsNoTable) {
  for (const auto& [bytes, why] : std::vector<std::pair<std::string, std::string>>{
           {"", "empty"},
           {"op,ms\n", "not a pickle"},
           {"version https://git-lfs", "git lfs pull"},
           {"\x80\x06}.", "protocol is 6"},
           {"\x80\x02](K\x01\x65.", "pickle of a Python list"},
           {"\x80\x02}.", "dictionary is empty"},
           {"\x80\x02}.\x80\x02}.", "more follows"},
           {dictionary(text("epoch") + "K\x03"), "not a PaddleSlim table"},
           {dictionary(text(relu) + real(-1)), "(-1 ms)"},
           {"\x80\x02\x63\x63ollections\nOrderedDict\n)R.", "GLOBAL of 'collections.OrderedDict'"},
           {"\x80\x04" + text("numpy") + text("dtype") + "\x93.", "of 'numpy.dtype'"}}) {
    EXPECT_TRUE(throws([&] { table_of(bytes); }, why)) << why;
  }
  for (const char code : "cRbioPQ\x81\x82\x83\x84\x92\x93"s) {
    EXPECT_TRUE(throws([&] { table_of(dictionary(text(relu) + code)); }, "imports or calls"));
  }
}

TEST(SlimTable, KnowsEveryCutAndSurvivesDamage) {
  const std::string bytes = dictionary(text(conv + "quant=None") + real(2) + text(relu) + real(1));
  for (size_t size = 1; size < bytes.size(); ++size)
    EXPECT_TRUE(throws([&] { table_of(bytes.substr(0, size)); }, "cut off")) << size;
  const auto read = [](const std::string& damaged) {
    for (const SlimRow& row : table_of(damaged).rows)
      EXPECT_TRUE(std::isfinite(row.ms) && row.ms >= 0);
  };
  EXPECT_GT(count_refusals(bytes, read, 3000), 500);
  EXPECT_GT(count_refusals(conv + "bit_length=8", parse_slim_key, 3000), 500);
}

TEST(SlimTable, ReadsEveryRowOfThePublishedTables) {
  const Path folder = Path(INFERMETER_TESTS_FOLDER) / "../../shared/data/paddle";
  if (!std::filesystem::is_directory(folder)) GTEST_SKIP() << "../shared/data is absent";
  for (const auto& [name, rows] :
       std::map<std::string, size_t>{{"conv2d", 18753},
                                     {"depthwise_conv2d", 9956},
                                     {"pool2d", 1132},
                                     {"rk3288_threads_4_power_mode_0", 2200}}) {
    const SlimTable table = load_slim_table(folder / (name + ".pkl"));
    EXPECT_EQ(table.rows.size(), rows);
    EXPECT_EQ(table.warnings.texts(), std::vector<std::string>{});
  }
}

}  // namespace
}  // namespace infermeter
