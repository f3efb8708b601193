#include "backends/onnxruntime/options.hpp"

#include <fmt/format.h>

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

}  // namespace infermeter
