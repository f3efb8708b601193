#include "backends/onnxruntime/load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backends/onnxruntime/gpu_libraries.hpp"
#include "backends/onnxruntime/providers.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

using OptionSetter = void (*)(Ort::SessionOptions&, int);

const std::map<std::string, OptionSetter> named_options = {
    {"enable_cpu_mem_arena",
     [](Ort::SessionOptions& o, int on) {
       on != 0 ? o.EnableCpuMemArena() : o.DisableCpuMemArena();
     }},
    {"enable_mem_pattern", [](Ort::SessionOptions& o,
                              int on) { on != 0 ? o.EnableMemPattern() : o.DisableMemPattern(); }},
    {"execution_mode", [](Ort::SessionOptions& o,
                          int on) { o.SetExecutionMode(on != 0 ? ORT_PARALLEL : ORT_SEQUENTIAL); }},
    {"inter_op_num_threads",
     [](Ort::SessionOptions& o, int count) { o.SetInterOpNumThreads(count); }},
};

const std::map<std::string, GraphOptimizationLevel> graph_levels = {
    {"none", ORT_DISABLE_ALL},
    {"basic", ORT_ENABLE_BASIC},
    {"extended", ORT_ENABLE_EXTENDED},
    {"all", ORT_ENABLE_ALL}};

int option_number(const std::string& key, const std::string& value) {
  const std::string word = lower(value);
  if (word == "true" || word == "parallel") return 1;
  if (word == "false" || word == "sequential") return 0;
  const auto number = parse_int(value);
  if (!number || *number < 0 || *number > 1024) {
    throw RunError(
        fmt::format("--option {}={} is not valid; give a count, true or false", key, value));
  }
  return static_cast<int>(*number);
}

// As in `Could not find an implementation for MaxPool(22) node with name`, and `Provider type for
// MaxPool node with name`. Empty for any other error.
std::string operator_without_kernel(std::string_view message) {
  const size_t end = message.find(" node with name");
  const size_t start = message.rfind(" for ", end);
  if (end == std::string_view::npos || start == std::string_view::npos) return "";
  return split(message.substr(start, end - start), " (").at(2);
}

// The runtime names the node that has no kernel, but not its type.
void explain_missing_kernel(const SessionConfig& config, const Ort::Exception& error) {
  const std::string op = operator_without_kernel(error.what());
  if (op.empty() && error.GetOrtErrorCode() != ORT_NOT_IMPLEMENTED) return;
  if (config.precision != Precision::bf16 && config.graph.precision != Precision::bf16) return;
  throw UnsupportedError(fmt::format(
      "ONNX Runtime has no bf16 kernels for {} on {}; try --precision fp16 or another --backend{}",
      op.empty() ? "this model" : quote(op), config.device,
      op.empty() ? " (" + one_line(error.what()) + ")" : ""));
}

// The words of a message, and the cause behind them.
constexpr auto graph_obstacles = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"has control flow nodes", "it has branches or loops"},
    {"graph capture feature", "some of its nodes run on the CPU"},
    {"cuda graph feature", "some of its nodes run on the CPU"},
    {"stream is capturing", "a node waits for the GPU in the middle of a call"},
    {"error during capture", "a node waits for the GPU in the middle of a call"},
});

constexpr std::array out_of_memory_words = {"Failed to allocate memory", "out of memory",
                                            "_ALLOC_FAILED"};

void explain_bad_artifact(const SessionConfig& config, const Ort::Exception& error) {
  const std::string& fault = config.graph.fault;
  const OrtErrorCode code = error.GetOrtErrorCode();
  if (fault.empty() && code != ORT_INVALID_PROTOBUF && code != ORT_INVALID_GRAPH) return;
  throw RunError(
      fmt::format("{} is damaged, or is not an ONNX Runtime artifact; compile it again ({})",
                  quote(config.artifact_path), fault.empty() ? one_line(error.what()) : fault));
}

}  // namespace

Ort::SessionOptions session_options(const OnnxRuntime& runtime, const SessionConfig& config,
                                    void* stream) {
  Ort::SessionOptions options;
  // Left to itself the runtime counts the machine's cores, whatever the affinity or the quota.
  options.SetIntraOpNumThreads(static_cast<int>(config.threads));
  // An artifact has been optimised already.
  options.SetGraphOptimizationLevel(
      config.artifact_path.empty() ? graph_levels.at(config.optimization) : ORT_DISABLE_ALL);
  for (const auto& [key, value] : config.runtime.options) {
    if (named_options.contains(key)) {
      named_options.at(key)(options, option_number(key, value));
    } else if (is_session_entry(key)) {
      options.AddConfigEntry(key.c_str(), value.c_str());
    }
  }
  for (const std::string& library : config.runtime.op_libraries) {
    try {
      options.RegisterCustomOpsLibrary(library.c_str());
    } catch (const Ort::Exception& error) {
      throw RunError(error.what());
    }
  }
  append_provider(runtime, config, stream, options);
  return options;
}

bool is_session_entry(const std::string& key) {
  return !named_options.contains(key) && !key.starts_with(provider_option_prefix) &&
         key != plugin_option;
}

const std::string& file_of(const SessionConfig& config) {
  return config.artifact_path.empty() ? config.model_path : config.artifact_path;
}

Ort::Session load_session(const OnnxRuntime& runtime, const SessionConfig& config,
                          const Ort::SessionOptions& options) try {
  return {runtime.environment, file_of(config).c_str(), options};
} catch (const Ort::Exception& error) {
  if (!config.artifact_path.empty()) explain_bad_artifact(config, error);
  explain_missing_kernel(config, error);
  rethrow(error);
}

void rethrow(const Ort::Exception& error) {
  std::string_view message = error.what();
  // The file that it names is often a scratch copy, and the row says which model it is.
  constexpr std::string_view after_path = " failed:";
  if (message.starts_with("Load model from ") && contains(message, after_path))
    message.remove_prefix(message.find(after_path) + after_path.size());
  if (const auto missing = explain_missing_library(message)) {
    throw UnsupportedError(*missing);
  }
  for (const auto& [words, cause] : graph_obstacles) {
    if (!contains(message, words)) continue;
    throw UnsupportedError(
        fmt::format("a CUDA graph cannot hold this model, as {}; leave out --cuda-graph", cause));
  }
  if (std::ranges::any_of(out_of_memory_words,
                          [&](const char* words) { return contains(message, words); })) {
    throw RunError(fmt::format(
        "out of memory on the device; pass a smaller --batch, or stop its other programs ({})",
        one_line(message.substr(message.size() - std::min<size_t>(message.size(), 70)))));
  }
  if (contains(message, "contains compiled nodes")) {
    throw UnsupportedError(
        "ONNX Runtime cannot save a graph that this provider has compiled; use --backend tensorrt "
        "or migraphx, or another --device");
  }
  if (contains(message, "is not a registered function/op")) {
    throw UnsupportedError(std::string(message) + "; pass its library with --op-library");
  }
  if (error.GetOrtErrorCode() == ORT_NOT_IMPLEMENTED || contains(message, "No Op registered") ||
      contains(message, "Unsupported model IR version") ||
      contains(message, "guarantees* support")) {
    throw UnsupportedError(std::string(message));
  }
  throw RunError(std::string(message));
}

}  // namespace infermeter
