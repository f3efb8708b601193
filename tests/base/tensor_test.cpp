#include <cmath>

#include "base/scratch.hpp"
#include "base/tensor_pack.hpp"
#include "support/helpers.hpp"

namespace infermeter {

TEST(ElementType, EveryFloat16SurvivesARoundTrip) {
  for (unsigned bits = 0; bits <= 0xFFFF; ++bits) {
    const float value = from_float16(static_cast<uint16_t>(bits));
    if (!std::isnan(value)) {
      ASSERT_EQ(to_float16(value), bits);
    }
  }
  EXPECT_EQ(from_float16(0x3C00), 1);
  EXPECT_EQ(from_float16(0x0001), 0x1p-24F);
}

TEST(ElementType, NarrowingRoundsToEven) {
  EXPECT_EQ(to_float16(1 + 0x1p-11F), 0x3C00);
  EXPECT_EQ(to_float16(1 + 3 * 0x1p-11F), 0x3C02);
  EXPECT_EQ(to_float16(65519), 0x7BFF);
  EXPECT_EQ(to_float16(65520), 0x7C00);
  EXPECT_EQ(from_bfloat16(to_bfloat16(1 + 0x1p-8F)), 1);
}

TEST(ElementType, CommonSpellingsAreRead) {
  for (const char* name : {"float32", "FP32", " np.float32 ", "tensor(float)", "torch.float"}) {
    EXPECT_EQ(parse_element_type(name), ElementType::float32) << name;
  }
  EXPECT_FALSE(parse_element_type("int"));
}

TEST(Shape, ReadsTheUsualSpellings) {
  for (const char* text : {"1x3x8", "1,3,8", "[1, 3, 8]", "(1,3,8,)", "[1 3 8]"}) {
    EXPECT_EQ(parse_shape(text), (Shape{1, 3, 8})) << text;
  }
  EXPECT_EQ(parse_shape("[]"), Shape{});
  EXPECT_EQ(parse_shape("[None,2]"), (Shape{-1, 2}));
  for (const char* bad : {"", "1x", "1.5x2", "[1,2", "-2"}) EXPECT_FALSE(parse_shape(bad)) << bad;
}

TEST(Shape, LimitsHoldWhereTheProductOverflows) {
  EXPECT_TRUE(throws([] { check_shape_limits({INT64_MAX, INT64_MAX, 4}, "x"); }, "past the limit"));
  EXPECT_TRUE(throws([] { check_shape_limits(Shape(33, 1), "x"); }, "33 axes"));
}

TEST(Tensor, TakeAndConcatenateWorkOnAnyAxis) {
  const Tensor tensor = floats({2, 3}, {0, 1, 2, 3, 4, 5});
  const std::vector parts = {take(tensor, 1, Shape{2}), take(tensor, 1, Shape{0, 0})};
  const Tensor joined = concatenate(parts, 1);
  EXPECT_EQ(joined.shape, (Shape{2, 3}));
  EXPECT_EQ(values_of(joined), (std::vector<double>{2, 0, 0, 5, 3, 3}));
  EXPECT_TRUE(throws<RunError>([&] { concatenate(parts, 0); }, "cannot join"));
}

TEST(Tensor, PacksKeepEveryKindOfTensor) {
  Scratch scratch;
  const TensorMap tensors = {{"x:0", make_int_list({INT64_MAX, -1})},
                             {"", floats({}, {2})},
                             {"empty", floats({0, 3}, {})},
                             {"words", {ElementType::string, {2}, {}, {"a", ""}}}};
  const Path path = scratch.new_path(".pack");
  write_pack(path, tensors);
  const TensorMap read = read_pack(path);
  ASSERT_EQ(read.size(), tensors.size());
  for (const auto& [name, tensor] : tensors) EXPECT_TRUE(identical(read.at(name), tensor)) << name;
}

TEST(Float16, ManyNumbersRoundToTheNearestAndHalvesToTheEvenOne) {
  std::vector<float> values;
  std::vector<uint16_t> expected;
  for (uint16_t low = 0; low < 0x7BFF; ++low) {
    const float middle = (from_float16(low) + from_float16(low + 1)) / 2;
    values.insert(values.end(),
                  {std::nextafter(middle, 0.0F), middle, -std::nextafter(middle, INFINITY)});
    for (const int bits : {low + 0, low + low % 2, 0x8001 + low})
      expected.push_back(static_cast<uint16_t>(bits));
  }
  std::vector<uint16_t> rounded(values.size());
  round_floats(floats({std::ssize(values)}, values).bytes.view(), ElementType::float16,
               reinterpret_cast<char*>(rounded.data()));
  EXPECT_EQ(rounded, expected);
}

}  // namespace infermeter
