#include <algorithm>

#include "graph/core/cost.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/hazards.hpp"
#include "graph/onnx/shapes.hpp"
#include "sources/paddle/paddle_file.hpp"
#include "sources/paddle/program.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

using paddle::Operation;
using paddle::Program;

std::string sample(const std::string& name) {
  return std::string(map_file(Path(INFERMETER_TESTS_FOLDER) / "samples/paddle" / name).view());
}

// A program whose input is `x` and whose output is `y`. Names that start with `w` are weights.
Model translated(const std::map<std::string, Shape>& variables, std::vector<Operation> operations) {
  Program program{.operations = std::move(operations), .inputs = {"x"}, .outputs = {{"y", "y"}}};
  for (const auto& [name, shape] : variables)
    program.variables[name] = {{ElementType::float32, shape}, name.starts_with('w')};
  return paddle::translate(program).model;
}

Operation unary(std::string type, const std::string& from, const std::string& to) {
  return {std::move(type), {{"X", {from}}}, {{"Out", {to}}}};
}

Operation conv(const std::string& from, const std::string& filter, const std::string& to,
               std::map<std::string, paddle::Setting> settings = {}) {
  return {
      "conv2d", {{"Filter", {filter}}, {"Input", {from}}}, {{"Output", {to}}}, std::move(settings)};
}

std::string operators(const Model& model) {
  std::vector<std::string> names;
  names.reserve(model.graph.nodes.size());
  for (const Node& node : model.graph.nodes) names.push_back(node.op);
  return join(names, " ");
}

std::optional<Shape> output_for(const Model& model, const Shape& input) {
  Facts given;
  given.set("x", {ElementType::float32, input});
  return infer_shapes(model, given).facts["y"].shape;
}

const std::map<std::string, Shape> images = {{"x", {-1, 3, -1, -1}}, {"a", {-1, 3, -1, -1}},
                                             {"b", {-1, 8, -1, -1}}, {"y", {-1, 8, -1, -1}},
                                             {"w", {8, 3, 3, 3}},    {"v", {8, 3, 3, 3}}};

TEST(PaddleGraph, ShapesFlowThroughAnUnknownOperator) {
  const Model model = translated(images, {unary("novel", "x", "a"), conv("a", "w", "y")});
  EXPECT_EQ(operators(model), "novel Conv");
  EXPECT_EQ(model.graph.nodes[0].domain, "paddle");
  EXPECT_EQ(output_for(model, {4, 3, 10, 12}), (Shape{4, 8, 8, 10}));
  const auto hazards = find_hazards(model);
  ASSERT_EQ(hazards.size(), 1);
  EXPECT_EQ(hazards[0].kind, "untranslated_operators");
}

TEST(PaddleGraph, AMadeUpWeightNeverDecidesAShape) {
  Operation reshape = unary("reshape2", "x", "y");
  reshape.inputs.push_back({"Shape", {"w"}});
  const Model model = translated({{"x", {-1, 2, 6}}, {"w", {3}}, {"y", {-1, 3, 4}}}, {reshape});
  EXPECT_EQ(output_for(model, {5, 2, 6}), (Shape{5, 3, 4}));
}

TEST(PaddleGraph, AVariableCanBeWrittenTwice) {
  const Model model =
      translated(images, {conv("x", "w", "y"), unary("relu", "y", "y"), unary("tanh", "y", "y")});
  EXPECT_EQ(operators(model), "Conv Relu Tanh");
  EXPECT_EQ(model.graph.nodes[2].inputs, model.graph.nodes[1].outputs);
  EXPECT_NE(model.graph.nodes[1].outputs[0], "y");
  EXPECT_EQ(model.graph.nodes[2].outputs[0], "y");
}

TEST(PaddleGraph, EveryFormOfQuantisationBecomesPairs) {
  const std::vector<std::vector<Operation>> forms = {
      {unary("quantize_linear", "x", "a"), unary("dequantize_linear", "a", "a"),
       unary("dequantize_linear", "w", "v"), conv("a", "v", "y")},
      {unary("fake_quantize_dequantize_moving_average_abs_max", "x", "a"),
       unary("fake_channel_wise_quantize_dequantize_abs_max", "w", "v"), conv("a", "v", "b"),
       unary("moving_average_abs_max_scale", "b", "y")},
      {unary("fake_quantize_range_abs_max", "x", "a"), conv("a", "w", "b"),
       unary("fake_channel_wise_dequantize_max_abs", "b", "y")},
      {conv("x", "w", "y", {{"enable_int8", {{1}}}})},
      {conv("x", "w", "y", {{"quantization_type", {{}, "post_kl"}}})}};
  for (const auto& form : forms) {
    const Model model = translated(images, form);
    const std::vector<Node>& nodes = model.graph.nodes;
    ASSERT_EQ(operators(model),
              "QuantizeLinear DequantizeLinear QuantizeLinear DequantizeLinear Conv");
    EXPECT_EQ(nodes[4].inputs, (std::vector{nodes[1].outputs[0], nodes[3].outputs[0]}));
    EXPECT_EQ(precision_of(model), Precision::int8);
    EXPECT_EQ(output_for(model, {1, 3, 5, 5}), (Shape{1, 8, 3, 3}));
  }
}

TEST(PaddleGraph, AnOperatorThatRunsInFloatsGetsNoPairs) {
  const paddle::Setting trained{{}, "qat_with_weight"};
  for (const Operation& operation :
       {conv("x", "w", "y", {{"quantization_type", {{}, "post_weight_abs_max"}}}),
        conv("x", "w", "y", {{"quantization_type", trained}, {"skip_quant", {{1}}}})}) {
    EXPECT_EQ(operators(translated(images, {operation})), "Conv");
  }
}

TEST(PaddleGraph, HugeWeightsCostNothingAndAreNeverSaved) {
  const Model model =
      translated({{"x", {1, 20'000}}, {"w", {20'000, 100'000}}, {"y", {1, 100'000}}},
                 {{"matmul_v2", {{"X", {"x"}}, {"Y", {"w"}}}, {{"Out", {"y"}}}}});
  EXPECT_EQ(count_flops(model.graph.nodes[0], infer_shapes(model).facts), 4e9);
  EXPECT_TRUE(find_hazards(model).empty());
  EXPECT_TRUE(throws<UnsupportedError>([&] { save_onnx(model, "/dev/null"); }, "paddle2onnx"));
}

// Every size that Paddle itself inferred and recorded must be what ONNX's rules find.
TEST(PaddleGraph, InferredShapesAreTheRecordedOnes) {
  for (const std::string name : {"detector", "encoder", "reader", "small_int8", "sundry"}) {
    for (const Program& program : {paddle::parse_pdmodel(sample(name + ".pdmodel")),
                                   paddle::parse_pir(sample(name + ".json"))}) {
      const auto [model, values] = paddle::translate(program);
      Facts given;
      for (const ValueInfo& input : model.graph.inputs) {
        Shape shape = declared_shape(input);
        std::ranges::replace(shape, -1, 8);
        given.set(input.name, {input.type, shape});
      }
      const Inference inference = infer_shapes(model, given);
      EXPECT_EQ(inference.failure, "");
      for (const auto& [variable, value] : values) {
        const Fact& found = inference.facts[value];
        const Fact& recorded = program.variables.at(variable).recorded;
        if (found.type == ElementType::undefined) continue;
        EXPECT_EQ(found.type, recorded.type) << variable;
        ASSERT_TRUE(found.has_known_shape()) << variable;
        EXPECT_TRUE(
            std::ranges::equal(*found.shape, *recorded.shape,
                               [](int64_t size, int64_t own) { return own < 0 || size == own; }))
            << name << " " << variable;
      }
      for (const ValueInfo& output : model.graph.outputs)
        EXPECT_TRUE(inference.facts[output.name].has_known_shape()) << name;
    }
  }
}

TEST(PaddleGraph, SurvivesDamage) {
  const auto analyse = [](const std::string& bytes) {
    const Model model = parse_paddle(bytes);
    const Facts facts = infer_shapes(model).facts;
    for (const Node& node : model.graph.nodes) EXPECT_GE(count_flops(node, facts).value_or(0), 0);
  };
  for (const char* name : {"detector.json", "reader.pdmodel", "sundry.json", "sundry.pdmodel"})
    EXPECT_GT(count_refusals(sample(name), analyse, 300), 100) << name;
}

}  // namespace
}  // namespace infermeter
