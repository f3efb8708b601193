#include "inputs/cast.hpp"
#include "inputs/input_spec.hpp"
#include "inputs/members.hpp"
#include "inputs/stored_array.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

std::string npy(const std::string& descr, const std::string& shape, std::string_view data,
                const std::string& column_major = "False") {
  const std::string header = "{'descr': '" + descr + "', 'fortran_order': " + column_major +
                             ", 'shape': " + shape + ", }\n";
  return std::string(npy_magic) + std::string{1, 0, static_cast<char>(header.size()), 0} + header +
         std::string(data);
}

Tensor parse_npy(const Blob& bytes) {
  return decode_array(locate_npy(bytes, ArraySize::one_input));
}

Shape random_shape(Random& random) {
  Shape shape(random.integer(0, 4));
  for (int64_t& size : shape) size = random.integer(1, 3);
  return shape;
}

std::string nested(const Shape& shape, size_t axis, const std::vector<int64_t>& values,
                   size_t& next) {
  if (axis == shape.size()) return std::to_string(values[next++]);
  std::vector<std::string> items(shape[axis]);
  for (std::string& item : items) item = nested(shape, axis + 1, values, next);
  return "[" + join(items, ", ") + "]";
}

std::string summary(const std::string& text) {
  std::string all;
  for (const SpecRow& row : parse_input_spec(text, "spec.csv")) {
    all += row.name + " " + format_shape(row.shape) + " " + std::string(name_of(row.type)) + ";";
  }
  return all;
}

const std::string clean_spec =
    "index,name,shape,type\n0,a:0,\"[1,39]\",float32\n1,b,\"[]\",int64\n";

}  // namespace

TEST(Npy, ReadsBothAxisOrdersAndByteOrders) {
  const std::string bytes = {0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6};
  EXPECT_EQ(to_ints(parse_npy(Blob(npy(">i2", "(2, 3)", bytes)))), (Shape{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(to_ints(parse_npy(Blob(npy(">i2", "(2, 3)", bytes, "True")))),
            (Shape{1, 3, 5, 2, 4, 6}));
  EXPECT_EQ(parse_npy(Blob(npy("|S2", "(2,)",
                               {"ab"
                                "c\0",
                                4})))
                .strings,
            (std::vector<std::string>{"ab", "c"}));
}

TEST(Npy, AHugeShapeIsRefusedBeforeAnythingIsAllocated) {
  EXPECT_TRUE(throws([] { parse_npy(Blob(npy("<f4", "(99999999, 99999999)", ""))); }, "limit"));
  EXPECT_TRUE(
      throws([] { parse_npy(Blob(npy("<f4", "(999999999,)", "1234", "True"))); }, "cut off"));
}

TEST(Npy, DamageIsRefusedAndNeverCrashes) {
  for (const char* descr : {">f4", "<U1"}) {
    const auto read = [](const std::string& bytes) { parse_npy(Blob(bytes)); };
    EXPECT_GT(count_refusals(npy(descr, "(2, 3)", std::string(24, 'a'), "True"), read, 2000), 500);
  }
}

TEST(JsonTensors, AnyArrayOfIntegersSurvivesExactly) {
  Random random(5);
  for (int trial = 0; trial < 200; ++trial) {
    const Shape shape = random_shape(random);
    std::vector<int64_t> values(element_count(shape));
    for (int64_t& value : values) value = random.integer(INT64_MIN, INT64_MAX);
    size_t next = 0;
    const auto tensors = parse_json_tensors("{\"x\": " + nested(shape, 0, values, next) + "}");
    ASSERT_TRUE(
        identical(tensors.at(0).second, make_int_tensor(ElementType::int64, shape, values)));
  }
}

TEST(JsonTensors, ValuesAtTheEdgeOfATypeFitAndThoseBeyondDoNot) {
  const auto as = [](const std::string& number, ElementType type) {
    return int_at(cast_tensor(parse_json_tensors("[" + number + "]").at(0).second, type, "x"), 0);
  };
  EXPECT_EQ(as("18446744073709551615", ElementType::uint64), -1);
  EXPECT_EQ(as("9007199254740993.0", ElementType::int64), 9007199254740993);
  EXPECT_EQ(as("\"9007199254740993\"", ElementType::int64), 9007199254740993);
  EXPECT_EQ(as("true", ElementType::boolean), 1);
  for (const char* beyond : {"9223372036854775808", "-9223372036854775809", "1e30"}) {
    EXPECT_TRUE(throws([&] { as(beyond, ElementType::int64); }, "does not fit")) << beyond;
  }
  EXPECT_TRUE(throws([&] { as("70000", ElementType::float16); }, "70000 at [0]"));
  EXPECT_TRUE(throws([&] { as("2", ElementType::boolean); }, "does not fit"));
}

TEST(JsonTensors, LinesAndListsOfObjectsAreStacked) {
  for (const char* text :
       {"{\"x\": [1, 2], \"y\": 5}\r\n\r\n{\"y\": 6, \"x\": [3, 4]}\r\n",
        R"([{"x": [1, 2], "y": 5}, {"x": [3, 4], "y": 6}])", "[1, 2]\n[3, 4]\n"}) {
    EXPECT_TRUE(
        identical(parse_json_tensors(text).at(0).second,
                  make_int_tensor(ElementType::int64, {2, 2}, std::vector<int64_t>{1, 2, 3, 4})))
        << text;
  }
  EXPECT_TRUE(
      throws([] { parse_json_tensors(R"({"x": 1, "y": 1} {"x": 2})"); }, "sample 1 has no 'y'"));
  EXPECT_TRUE(throws([] { parse_json_tensors(R"({"x": [1]} {"x": [1, 2]})"); }, "in sample 1"));
  EXPECT_TRUE(throws([] { parse_json_tensors("{\"x\": [1]}\n{\"x\": [1"); },
                     "cut off or not JSON: on line 2"));
}

TEST(JsonTensors, PythonsInfinityAndNanAreNumbers) {
  const Tensor tensor = parse_json_tensors("[-Infinity, NaN, Infinity, 2]").at(0).second;
  EXPECT_EQ(value_at(tensor, 0), -INFINITY);
  EXPECT_TRUE(std::isnan(value_at(tensor, 1)));
  EXPECT_EQ(value_at(tensor, 2), INFINITY);
  EXPECT_EQ(value_at(tensor, 3), 2);
}

TEST(JsonTensors, ALargeArrayTakesNoMoreRoomThanItsValuesNeed) {
  const std::string zeros = replace_all(std::string(size_t{1} << 20U, '0'), "0", "0,");
  const Tensor tensor = parse_json_tensors("[" + zeros + "-300]").at(0).second;
  EXPECT_EQ(tensor.bytes.size(), 2 * tensor.size());
  EXPECT_EQ(value_at(tensor, tensor.size() - 1), -300);
}

TEST(JsonTensors, FaultsAreNamedWithTheirPlace) {
  const auto read = [](const char* text) { return [=] { parse_json_tensors(text); }; };
  EXPECT_TRUE(throws(read(R"({"x": [[1, 2], [3]]})"), "list of 1 where the first had 2, at [1]"));
  EXPECT_TRUE(throws(read(R"({"x": [[1], 2]})"), "ragged"));
  EXPECT_TRUE(throws(read(R"({"x": [1, [2]]})"), "ragged"));
  EXPECT_TRUE(throws(read(R"({"x": [[], [[]]]})"), "ragged"));
  EXPECT_TRUE(throws(read(R"({"x": [1, null]})"), "null, at [1]"));
  EXPECT_TRUE(throws(read(R"({"x": 1, "x": 2})"), "twice"));
  EXPECT_TRUE(throws(read("{\n\"x\": [\"caf\xE9\"]}"), "line 2 is not UTF-8; save the file as"));
}

TEST(JsonTensors, DamageIsRefusedOrGivesAConsistentTensor) {
  const auto read = [](const std::string& text) {
    for (const auto& [name, tensor] : parse_json_tensors(text)) {
      const auto held = std::ssize(tensor.strings) + static_cast<int64_t>(tensor.bytes.size() / 8);
      EXPECT_EQ(held, tensor.size()) << text;
    }
  };
  EXPECT_GT(
      count_refusals(R"({"a": [[[1], [2.5]], [[3], [4]]], "b": ["c"], "d": [[], []]})", read, 2000),
      500);
}

TEST(InputSpec, OrdinaryVariationsGiveTheSameRows) {
  Random random(9);
  const auto sometimes = [&](const std::string& text) {
    return random.integer(0, 1) == 0 ? text : "";
  };
  for (int trial = 0; trial < 300; ++trial) {
    const std::string gap = std::string(1, ",;\t"[random.integer(0, 2)]) + sometimes(" ");
    const std::string end = sometimes(gap) + sometimes("\r") + "\n";
    const std::string mark = sometimes("\"");
    const std::vector<std::string> lines = {
        sometimes("\xEF\xBB\xBF"),
        sometimes("Inputs, by shape and type" + end),
        sometimes(end),
        join({sometimes("index"), "Name", "SHAPE", "type"}, gap),
        end,
        sometimes(gap + end),
        join({"0", "a:0", join({mark, "[1,", sometimes(" "), "39]", mark}, ""), "Float32"}, gap),
        end,
        join({"1", "b", "[]", "INT64"}, gap),
        sometimes(end)};
    ASSERT_EQ(summary(join(lines, "")), summary(clean_spec)) << join(lines, "");
  }
  EXPECT_EQ(summary(clean_spec), "a:0 1x39 float32;b scalar int64;");
}

TEST(InputSpec, ColumnsGoByTitleAndOtherwiseByPlace) {
  EXPECT_EQ(summary("dtype,Input Name,note,dims\nbool,x,hello,[2]\n"), "x 2 bool;");
  for (const char* header : {"model_name,input,shape,k,dtype", "Name,Tensor,Shape,k,Type",
                             "id,name,shape,input_type,data"}) {
    EXPECT_EQ(summary(std::string(header) + "\nm,x,[2],dense,bool\n"), "x 2 bool;") << header;
  }
  EXPECT_EQ(summary("a,,b,c,d\n7,,x,[2],uint8\n"), "x 2 uint8;");
  EXPECT_EQ(summary("a,b,c,d,e\n7,x,[2],[9],uint8\n"), "x 2 uint8;");
}

TEST(InputSpec, FaultsAreNamedByLine) {
  const auto read = [](const std::string& row) { return [=] { summary(clean_spec + row); }; };
  EXPECT_TRUE(throws(read("2,c,[1.5],bool"), "line 4: '[1.5]' is not a shape"));
  EXPECT_TRUE(throws(read("2,c,[1],real"), "line 4: 'real' is not a type"));
  EXPECT_TRUE(throws(read("2,b,[1],bool"), "line 4: 'b' has a row already"));
  EXPECT_TRUE(throws(read("2,c"), "line 4"));
  EXPECT_TRUE(throws(read("2,\"c"), "line 4 opens a quote"));
  EXPECT_TRUE(throws([] { summary("i,name,shape,type\n0,x,big,real\n1,y,[1],bool\n"); }, "line 2"));
}

TEST(InputSpec, OnlyTheCellsThatItNeedsMustBeUtf8) {
  EXPECT_EQ(summary("Entr\xE9\x65s\nnote,name,shape,type\n\xB9\xB7,x,[2],bool\n"), "x 2 bool;");
  EXPECT_TRUE(throws([] { summary(clean_spec + "2,\xB9\xB7,[1],bool"); },
                     "'spec.csv': line 4: the text '\\xb9\\xb7' is not UTF-8; save the file as"));
}

TEST(InputSpec, DamageIsRefusedAndNeverCrashes) {
  EXPECT_GT(count_refusals(clean_spec, summary, 2000), 500);
}

}  // namespace infermeter
