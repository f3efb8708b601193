#include "sources/op/op_spec.hpp"

#include <algorithm>

#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "inputs/generate.hpp"
#include "measure/runtimes.hpp"
#include "result/output_error.hpp"
#include "sources/op/op_call.hpp"
#include "support/fake_host.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

using Names = std::vector<std::string>;

std::string outputs_of(const std::string& spec) {
  Names described;
  for (const ValueInfo& output : build_operator_model(spec).graph.outputs) {
    described.push_back(format_shape(declared_shape(output)) + "@" +
                        std::string(name_of(output.type)));
  }
  return join(described, " ");
}

const std::map<std::string, std::string> general_specs = {
    {"TopK:8x100:int64=5:axis=1", "8x5@float32 8x5@int64"},
    {"Reshape:2x3x4:int64=6,-1", "6x4@float32"},
    {"Gather:100x8@const:2x3@int64", "2x3x8@float32"},
    {"Resize:1x3x4x4:none:4=1,1,2,2:mode=linear", "1x3x8x8@float32"},
    {"Clip:4:scalar=0:scalar=6", "4@float32"},
    {"Cast:4:to=float16", "4@float16"},
    {"Concat:2x3:2x5:2x1:axis=1:type=int32", "2x9@int32"},
    {"Split:6x2:outputs=3", "2x2@float32 2x2@float32 2x2@float32"},
    {"Split:6:num_outputs=2:opset=18", "3@float32 3@float32"},
    {"Transpose:2x3x4:perm=2,0,1", "4x2x3@float32"},
    {"ReduceMean:2x3:axes=1:keepdims=0", "2@float32"},
    {"Einsum:2x3:3x4:equation=ij,jk->ik", "2x4@float32"},
    {"NonZero:4x4", "2x?@int64"},
    {"Mish:4", "4@float32"},
    {"MatMulInteger:4x8@uint8:8x2@int8:weights=const", "4x2@int32"},
    {"LSTM:5x1x4:1x32x4:1x32x8:hidden_size=8:weights=const", "5x1x1x8@float32"},
    {"ai.onnx.ml.Binarizer:2x3:threshold=0.5", "2x3@float32"},
    {"com.microsoft.FusedMatMul:4x8:2x8:transB=1:alpha=0.5:out=4x2", "4x2@float32"},
    {"conv2d:1x8x9x9:8x1x3x3:8:groups=8:pad=1x0:dilation=2:weights=const", "1x8x7x5@float32"},
    {"layer_norm:2x3x4:axis=1:epsilon=1e-3", "2x3x4@float32"},
};

}  // namespace

TEST(OperatorSpec, TheSuiteHasItsShapesAndTakesItsWeightsAsInputs) {
  Names shapes;
  for (const std::string& spec : operator_suite()) {
    const Model model = build_operator_model(spec);
    EXPECT_EQ(model.graph.nodes.size(), 1);
    EXPECT_TRUE(model.graph.weights.empty());
    EXPECT_EQ(shell_quote("op:" + spec), "op:" + spec);
    shapes.push_back(replace_all(outputs_of(spec), "@float32", ""));
  }
  EXPECT_EQ(shapes, (Names{"2x512x7x7", "2x64x112x112", "2x64x56x56", "2x64x56x56", "2x128x28x28",
                           "2x256x14x14", "2x512x112x112", "64x64", "32x32", "1024x2048",
                           "2x64x56x56", "2x512x32x32"}));
}

TEST(OperatorSpec, DeclaresItsOutputs) {
  for (const auto& [spec, outputs] : general_specs) EXPECT_EQ(outputs_of(spec), outputs) << spec;
  EXPECT_EQ(outputs_of("dense:2x3:5x3:5"), "2x5@float32");
}

TEST(OperatorSpec, ConstantsAreSeededOrExactlyAsGiven) {
  const Model model = build_operator_model("batch_norm:1x64x2x2:weights=const");
  EXPECT_EQ(names_of(model.graph.inputs), Names{"x"});
  const Tensor& variance = model.graph.weights.at("variance");
  EXPECT_GE(std::ranges::min(values_of(variance)), 0.5);
  EXPECT_FALSE(identical(variance, model.graph.weights.at("mean")));
  EXPECT_TRUE(identical(
      variance,
      build_operator_model("batch_norm:1x64x4x4:weights=const").graph.weights.at("variance")));
  EXPECT_EQ(
      to_ints(build_operator_model("add:2:2=9007199254740993:type=int64").graph.weights.at("b")),
      Shape(2, 9007199254740993));
}

TEST(OperatorSpec, EveryFormRunsOnGeneratedInputs) {
  Runtimes runtimes({.capabilities = builtin_capabilities()});
  if (!runtimes.availability("ort").probe) GTEST_SKIP() << runtimes.availability("ort").reason;
  Names specs = {example_spec("")};
  for (const std::string& name : short_form_names()) specs.push_back(example_spec(name));
  for (const auto& [spec, outputs] : general_specs) specs.push_back(spec);
  for (const std::string& spec : specs) {
    SCOPED_TRACE(spec);
    const Model model = build_operator_model(spec);
    const Path file = runtimes.scratch().new_path(".onnx");
    save_onnx(model, file);
    const TensorMap outputs =
        Reference(runtimes, file, model).run(generate_inputs(plan_inputs(model, {}), 0));
    EXPECT_FALSE(find_nan(outputs));
    for (const ValueInfo& output : model.graph.outputs) {
      EXPECT_EQ(outputs.at(output.name).type, output.type);
      if (is_known(declared_shape(output))) {
        EXPECT_EQ(outputs.at(output.name).shape, declared_shape(output));
      }
    }
  }
}

TEST(OperatorSpec, AFaultIsNamedWithAnExample) {
  const std::map<std::string, std::string> faults = {
      {"", "names no operator"},
      {"convolve:4", "one of conv1d, conv2d"},
      {"relu", "takes 1 shape, not 0"},
      {"relu:2x?", "not a fixed shape"},
      {"relu:4@flaot", "'flaot' is neither"},
      {"relu:4:", "neither a shape nor KEY=VALUE"},
      {"relu:4:axis=1", "no attribute 'axis'"},
      {"relu:4@bool", "bool"},
      {"relu:4@const", "no input"},
      {"relu:99999x99999x99999", "past the limit"},
      {"relu:4:out=5", "its output is float32 4"},
      {"add:2x3:4x5", "Incompatible"},
      {"add:2:3=1,2", "do not fill"},
      {"add:2@int8:int8=200", "not a value of type int8"},
      {"conv2d:1x8x8:8x8x3x3", "must have 4 axes"},
      {"conv2d:1x8x8x8:8x1x3x3", "in 1 group do not suit"},
      {"conv2d:1x8x2x2:8x8x5x5", "too small"},
      {"conv2d:1x8x8x8:8x8x3x3:4", "bias must have the shape 8"},
      {"conv2d:1x8x8x8:8x8x3x3:stride=0", "strides must be from 1"},
      {"conv2d:1x8x8x8:8x8x3x3:pad=1:pad=2", "given twice"},
      {"dense:2x3:3x5", "3"},
      {"dense:2x3:5x3:4", "bias"},
      {"matmul:2x40000:40000x40000:weights=const", "more than 1 GB"},
      {"max_pool2d:1x1x8x8", "needs kernel="},
      {"softmax:4x4:axis=2", "axis"},
      {"Gelu:4:opset=13", "opset 13 has no Gelu"},
      {"Concat:2:2", "'axis' is missing"},
      {"Reshape:2x3:int64=4,2", "cannot make 4x2"},
      {"com.microsoft.Gelu:4", "out=SHAPE@TYPE"},
      {"If:scalar@bool:then_branch=a", "save the model as a file"},
  };
  for (const auto& [spec, cause] : faults) {
    const auto build = [&] { build_operator_model(spec); };
    EXPECT_TRUE(throws(build, cause)) << spec;
    EXPECT_TRUE(throws(build, "; for example, op:")) << spec;
  }
}

TEST(OperatorSpec, ADamagedSpecIsBuiltOrRefused) {
  Names specs = operator_suite();
  for (const auto& [spec, outputs] : general_specs) specs.push_back(spec);
  for (const std::string& spec : specs) {
    EXPECT_GT(count_refusals(spec, build_operator_model, 200), 0) << spec;
  }
}

}  // namespace infermeter
