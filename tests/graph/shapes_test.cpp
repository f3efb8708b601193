#include "graph/onnx/shapes.hpp"

#include <cmath>

#include "graph/core/builder.hpp"
#include "graph/core/cost.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

std::optional<double> flops_of(const std::string& op, const std::vector<Shape>& inputs,
                               Attributes attributes = {}) {
  GraphBuilder b("cost");
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const Shape& shape : inputs)
    names.push_back(b.input("x" + std::to_string(names.size()), float32, shape));
  b.add(op, names, std::move(attributes));
  const Model model = b.finish();
  return count_flops(model.graph.nodes.back(), infer_shapes(model).facts);
}

}  // namespace

TEST(Shapes, FollowArithmeticOnShapes) {
  GraphBuilder b("arithmetic");
  const std::string x = b.input("x", float32, {2, 3, 8});
  const std::string sizes = b.add("Shape", {x});
  const std::string reversed =
      b.add("Slice", {sizes, b.ints({-1}), b.ints({0}), b.ints({0}), b.ints({-1})});
  const std::string halved = b.add("Div", {reversed, b.ints({2, 1})});
  const std::string y =
      b.add("Reshape", {x, b.add("Concat", {halved, b.ints({-1})}, {{"axis", int64_t{0}}})});
  EXPECT_EQ(infer_shapes(b.finish()).facts[y].shape, (Shape{4, 3, 4}));
}

TEST(Shapes, TheFirstNodeThatCannotTakeItsOperandsIsNamed) {
  GraphBuilder b("conflict");
  b.add("Relu", {b.add("Reshape", {b.add("Relu", {b.input("x", float32, {2, 3})}), b.ints({7})})});
  const Inference inference = infer_shapes(b.finish());
  EXPECT_EQ(inference.failed_node, 1);
  EXPECT_TRUE(inference.failure.starts_with("Reshape node 'reshape_1'"));
}

TEST(Folding, IntegersWrapInACastAndStayExactIn64Bits) {
  GraphBuilder b("integers");
  constexpr int64_t odd = (int64_t{1} << 60) + 1;
  const std::string bytes = b.cast(b.ints({300, -1}), ElementType::uint8);
  const std::string sum = b.add("Add", {b.ints({odd}), b.ints({2})});
  const std::string equal = b.add("Equal", {b.ints({odd}), b.ints({odd - 1})});
  const std::string copies = b.add("Transpose", {b.add("Expand", {sum, b.ints({2})})});
  const std::string rest = b.add("Mod", {b.ints({odd, -7}), b.ints({2, 3})});
  const Facts facts = infer_shapes(b.finish()).facts;
  EXPECT_EQ(to_ints(facts[bytes].value.value()), (Shape{44, 255}));
  EXPECT_EQ(to_ints(facts[equal].value.value()), Shape{0});
  EXPECT_EQ(to_ints(facts[copies].value.value()), Shape(2, odd + 2));
  EXPECT_EQ(to_ints(facts[rest].value.value()), (Shape{1, 2}));
}

TEST(Folding, LeavesToTheRuntimeWhatHasNoAgreedValue) {
  GraphBuilder b("undefined");
  const std::string byte = b.cast(b.ints({200}), ElementType::uint8);
  const std::vector<std::string> results = {
      b.add("Add", {byte, byte}), b.add("Div", {b.ints({1}), b.ints({0})}),
      b.cast(b.scalar(300), ElementType::uint8), b.add("Max", {b.scalar(1), b.scalar(NAN)})};
  const Facts facts = infer_shapes(b.finish()).facts;
  for (const std::string& result : results) EXPECT_FALSE(facts[result].value) << result;
}

TEST(Cost, CountsTwoOperationsForAMultiplyAdd) {
  EXPECT_EQ(flops_of("Conv", {{1, 4, 8, 8}, {6, 2, 3, 3}}, {{"group", int64_t{2}}}),
            2 * 6 * 36 * 18);
  EXPECT_EQ(flops_of("ConvTranspose", {{1, 4, 8, 8}, {4, 5, 2, 2}}), 2 * 256 * 20);
  EXPECT_EQ(flops_of("MatMul", {{7, 2, 3}, {3, 5}}), 2 * 7 * 2 * 3 * 5);
  EXPECT_EQ(flops_of("Einsum", {{7, 2, 3}, {3, 5}}, {{"equation", "...ij,jk->...ik"}}),
            2 * 7 * 2 * 3 * 5);
  EXPECT_EQ(flops_of("LSTM", {{5, 2, 3}, {1, 16, 3}, {1, 16, 4}}), 2 * 10 * (48 + 64));
  EXPECT_EQ(flops_of("Transpose", {{2, 3}}), 0);
}

TEST(Cost, WhatIsUnknownIsNotZero) {
  EXPECT_FALSE(flops_of("Mystery", {{2, 3}}));
  EXPECT_FALSE(flops_of("Relu", {{-1, 3}}));
}

TEST(Shapes, NodesThatDifferInOneThingDoNotShareAnAnswer) {
  GraphBuilder b("alike");
  const std::string x = b.input("x", float32, {2, 3, 4});
  std::vector<int64_t> long_list(20, 1);
  const auto with_size_at = [&](size_t place) {
    std::vector<int64_t> sizes = long_list;
    sizes[place] = 24;
    return sizes;
  };
  const std::vector<std::pair<std::string, Shape>> expected = {
      {b.add("Reshape", {x, b.ints({6, 4})}), {6, 4}},
      {b.add("Reshape", {x, b.ints({4, 6})}), {4, 6}},
      {b.add("Reshape", {x, b.ints(with_size_at(0))}), with_size_at(0)},
      {b.add("Reshape", {x, b.ints(with_size_at(19))}), with_size_at(19)},
      {b.add("Flatten", {x}, {{"axis", int64_t{1}}}), {2, 12}},
      {b.add("Flatten", {x}, {{"axis", int64_t{2}}}), {6, 4}},
      {b.add("Flatten", {b.input("z", float32, {2, 5, 4})}, {{"axis", int64_t{2}}}), {10, 4}}};
  const Facts facts = infer_shapes(b.finish()).facts;
  for (const auto& [name, shape] : expected) EXPECT_EQ(facts[name].shape, shape) << name;
}

}  // namespace infermeter
