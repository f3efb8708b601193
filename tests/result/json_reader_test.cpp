#include "result/json_reader.hpp"

#include <bit>
#include <cmath>

#include "base/random.hpp"
#include "result/json_writer.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

template <class Value>
Value read_json(std::string_view text) {
  const JsonDocument document(text, 4);
  return JsonReader(document).as<Value>();
}

std::string written_json(const auto& value, JsonText::Layout layout = JsonText::Layout::one_line) {
  JsonWriter io(layout);
  io.write(value);
  return io.take();
}

}  // namespace

TEST(JsonReader, ReadsEveryDoubleBackExactly) {
  Random random(1);
  std::vector<double> numbers = {1, 0.1, 1e15, 1e16, 1e-5, 5e-324, 1.7976931348623157e308};
  while (numbers.size() < 5000) {
    if (const auto x = std::bit_cast<double>(random.next()); std::isfinite(x)) numbers.push_back(x);
  }
  const std::string text = written_json(numbers);
  EXPECT_EQ(read_json<std::vector<double>>(text), numbers);
  EXPECT_EQ(Json::parse(text).get<std::vector<double>>(), numbers);
}

TEST(JsonReader, TakesACountOnlyWhereItIsWhole) {
  EXPECT_EQ(read_json<Shape>("[2.0, 1e3, 9007199254740993]"), (Shape{2, 1000, 9007199254740993}));
  for (const char* text : {"[1.5]", "[1e19]", "[true]", R"(["1"])"})
    EXPECT_TRUE(throws([&] { read_json<Shape>(text); }, "[0] is not valid")) << text;
}

TEST(JsonReader, SaysWhatIsWrongWithAText) {
  using namespace std::string_view_literals;
  for (const auto& [text, fault] : {std::pair("[1,\n2"sv, "cut off after 5 bytes"),
                                    {R"(["a)", "cut off after 3 bytes"},
                                    {"[\"\\n\",\n1 2]", "line 2: missing a comma"},
                                    {"[1] [2]", "not JSON"},
                                    {"[1]\0[2]"sv, "not JSON"},
                                    {"[NaN]", "not JSON"},
                                    {"[2e308]", "not JSON"},
                                    {"[\n\"\xe9\"]", "line 2 is not UTF-8"},
                                    {"[[[[[1]]]]]", "nests deeper"}}) {
    EXPECT_TRUE(throws([&] { read_json<Shape>(text); }, fault)) << text;
  }
}

TEST(JsonWriter, KeepsShortListsOnOneLineAndMendsBrokenText) {
  const std::map<std::string, std::vector<std::string>> lists = {
      {"a", {}}, {"b\"", {"é\n", "\xff"}}, {"c", {"more than a single word"}}};
  EXPECT_EQ(written_json(lists, JsonText::Layout::indented), R"({
  "a": [],
  "b\"": ["é\n","�"],
  "c": [
    "more than a single word"
  ]
}
)");
  EXPECT_EQ(written_json(std::vector<double>{2, NAN}), "[2.0,null]\n");
}

}  // namespace infermeter
