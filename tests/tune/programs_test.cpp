// What tests/cli/test_tune_gpu.py cannot reach, since it needs TensorRT's library or AMD's.

#include "tune/programs.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"

namespace infermeter {
namespace {

Deployment deployment_on(const std::string& backend, const std::string& device) {
  return {.model_file = "tuned.onnx",
          .config = {.backend = backend, .device = device, .outputs = {"y"}},
          .inputs = {{{"x", ElementType::float32, {1, 4}}, 0, 16}},
          .has_fixed_outputs = true};
}

TEST(Programs, GiveTheTensorRtProviderItsOptionsAsEachLanguageTakesThem) {
  Deployment deployment = deployment_on("ort", "tensorrt");
  deployment.options = {{"provider.trt_fp16_enable", "1"}, {"provider.trt_min_subgraph_size", "1"}};
  const std::string python = python_program(deployment);
  const std::string cpp = cpp_program(deployment);
  EXPECT_TRUE(contains(python, R"("trt_fp16_enable": "True", "trt_min_subgraph_size": "1"})"));
  EXPECT_TRUE(contains(python, R"("CUDAExecutionProvider": {"device_id": "0", "use_tf32": "0"})"));
  EXPECT_TRUE(contains(cpp, R"({"trt_fp16_enable", "1"})"));
  for (const std::string& program : {python, cpp}) {
    EXPECT_TRUE(contains(program, "NVIDIA_TF32_OVERRIDE"));
    EXPECT_FALSE(contains(program, "provider.trt"));
  }
  deployment.config.gpu.tf32 = true;
  EXPECT_FALSE(contains(python_program(deployment), "NVIDIA_TF32_OVERRIDE"));
}

TEST(Programs, ForAnEngineSayThatTheyHaveNeverRun) {
  const Deployment deployment = deployment_on("tensorrt", "cuda");
  ASSERT_FALSE(why_no_programs(deployment));
  EXPECT_TRUE(contains(python_program(deployment), "never been run"));
  EXPECT_TRUE(contains(cpp_program(deployment), "never been run"));
}

TEST(Programs, AreLeftOutWithAReason) {
  Deployment engine = deployment_on("tensorrt", "cuda");
  engine.has_fixed_outputs = false;
  EXPECT_TRUE(contains(why_no_programs(engine).value_or(""), "sizes of the outputs"));
  EXPECT_EQ(why_no_programs(deployment_on("ort", "migraphx")),
            "there are none for ort on migraphx");
  EXPECT_TRUE(why_no_programs(deployment_on("ort", "provider:xnnpack")));
  EXPECT_FALSE(why_no_programs(deployment_on("ort", "provider:CUDAExecutionProvider")));
}

}  // namespace
}  // namespace infermeter
