// What tests/cli/test_tune_gpu.py cannot reach, since it needs TensorRT's library or AMD's.

#include "tune/programs.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

std::vector<ProgramFile> programs_on(const std::string& backend, const std::string& device) {
  return program_files({.backend = backend, .device = device}, {}, true);
}

std::string why_no_programs(const SessionConfig& config, const std::vector<Port>& inputs = {}) {
  try {
    program_files(config, inputs, false);
  } catch (const UnsupportedError& error) {
    return error.what();
  }
  return "";
}

TEST(Programs, FollowTheDeviceUnderEachOfItsNames) {
  for (const auto& [device, source] : {std::pair{"cpu", "ort_cpu.py"},
                                       {"provider:CPUExecutionProvider", "ort_cpu.py"},
                                       {"tensorrt", "ort_cuda.py"},
                                       {"provider:cuda", "ort_cuda.py"},
                                       {"provider:CUDAExecutionProvider", "ort_cuda.py"},
                                       {"webgpu", "ort_plugin.py"}}) {
    EXPECT_EQ(programs_on("ort", device).front().text, program_sources().at(source)) << device;
  }
}

TEST(Programs, ForAnEngineSayThatTheyHaveNeverRun) {
  const std::vector<ProgramFile> files = programs_on("tensorrt", "cuda");
  EXPECT_TRUE(contains(files.at(0).text, "never been run"));
  EXPECT_TRUE(contains(files.at(1).text, "never been run"));
}

TEST(Programs, AreLeftOutWithAReason) {
  EXPECT_TRUE(
      contains(why_no_programs({.backend = "tensorrt", .device = "cuda"}), "sizes of the outputs"));
  EXPECT_EQ(why_no_programs({.backend = "ort", .device = "migraphx"}),
            "there are none for ort on migraphx");
  EXPECT_NE(why_no_programs({.backend = "ort", .device = "provider:xnnpack"}), "");
  EXPECT_EQ(why_no_programs({.backend = "ort"}, {{"x", ElementType::bfloat16, {1}}}),
            "NumPy has no type for the input 'x'");
}

}  // namespace
}  // namespace infermeter
