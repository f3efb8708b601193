#include "tune/programs.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

struct Programs {
  std::string backend;
  const char* devices;  // an extended shell pattern
  std::string stem;     // of the files that become run.py and run.cpp
  std::string shared;   // the stems of those that they need, between spaces
  bool needs_fixed_outputs = false;
};

// The first row that matches counts.
const std::vector<Programs> all_programs = {
    {"ort", "?(provider:)cpu?(ExecutionProvider)", "ort_cpu", "run_support run_ort"},
    {"ort", "?(provider:)@(cuda|tensorrt)?(ExecutionProvider)", "ort_cuda",
     "run_support run_ort run_cuda"},
    {"ort", "!(migraphx|rocm|provider:*)", "ort_plugin", "run_support run_ort"},
    {"openvino", "cpu", "openvino_cpu", "run_support"},
    {"tvm", "cpu", "tvm_cpu", "run_support"},
    {"tvm", "cuda", "tvm_cuda", "run_support run_cuda"},
    {"tensorrt", "cuda", "tensorrt_cuda", "run_support run_cuda", true},
};

}  // namespace

std::vector<ProgramFile> program_files(const SessionConfig& config, std::span<const Port> inputs,
                                       bool has_fixed_outputs) {
  const auto programs = std::ranges::find_if(all_programs, [&](const Programs& row) {
    return row.backend == config.backend &&
           ::fnmatch(row.devices, config.device.c_str(), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
  });
  if (programs == all_programs.end()) {
    throw UnsupportedError(
        fmt::format("there are none for {} on {}", config.backend, config.device));
  }
  // A graph goes on writing to the outputs that it was captured with.
  if (programs->needs_fixed_outputs && !has_fixed_outputs && !config.gpu.cuda_graph) {
    throw UnsupportedError(
        "the data may decide the sizes of the outputs, and those for TensorRT need them fixed");
  }
  for (const Port& input : inputs) {
    if (input.type == ElementType::bfloat16 || traits(input.type).kind == ElementKind::other) {
      throw UnsupportedError("NumPy has no type for the input " + quote(input.name));
    }
  }
  const auto sources = program_sources();
  std::vector<ProgramFile> files = {{"run.py", sources.at(programs->stem + ".py")},
                                    {"run.cpp", sources.at(programs->stem + ".cpp")}};
  for (const std::string& stem : split(programs->shared, " ")) {
    for (const auto& name : {stem + ".py", stem + ".hpp"})
      files.push_back({name, sources.at(name)});
  }
  return files;
}

std::vector<std::string> program_file_names() {
  std::vector<std::string> names = {"run.py", "run.cpp"};
  for (const auto& [name, text] : program_sources()) {
    if (name.starts_with("run_")) names.emplace_back(name);
  }
  return names;
}

}  // namespace infermeter
