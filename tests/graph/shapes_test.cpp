#include "graph/onnx/shapes.hpp"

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

}  // namespace infermeter
