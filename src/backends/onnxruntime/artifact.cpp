#include "backends/onnxruntime/artifact.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/onnxruntime/load.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {

// The NCHWc operators hold their weights in blocks as wide as the processor's vectors. The runtime
// does not record that width, and on another it computes wrong values.
std::string host_layout() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512f") ? "x86-64 with AVX-512" : "x86-64 without AVX-512";
#else
  return "a processor other than x86-64";
#endif
}

void save_optimised_graph(const OnnxRuntime& runtime, const SessionConfig& config,
                          const Path& target) {
  constexpr size_t large_bytes = size_t{248} << 20U;
  // The key with which a serialised tensor names its external file, after its tag and its length.
  constexpr std::string_view external_mark = "\n\blocation";
  Ort::SessionOptions options = session_options(runtime, config);
  options.SetOptimizedModelFilePath(target.c_str());
  // Without this the runtime fails past 2 GB, or refers to the weights of the original. With it,
  // 1.22 fails on subgraphs.
  if (const Blob source = map_file(file_of(config));
      source.size() > large_bytes || contains(source.view(), external_mark)) {
    options.AddConfigEntry("session.optimized_model_external_initializers_file_name",
                           (target.filename().string() + ".data").c_str());
  }
  applied_optimization(load_session(runtime, config, options), config);
}

std::string applied_optimization(const Ort::Session& session, const SessionConfig& config) {
  const auto entry = [metadata = session.GetModelMetadata()](const char* key) -> std::string {
    const auto value =
        metadata.LookupCustomMetadataMapAllocated(key, Ort::AllocatorWithDefaultOptions());
    return value ? value.get() : "";
  };
  if (const std::string layout = entry(layout_key); !layout.empty() && layout != host_layout()) {
    throw UnsupportedError(
        fmt::format("{} was optimised for {}, and this is {}; compile it again on this machine",
                    quote(file_of(config)), printable(layout), host_layout()));
  }
  const std::vector<std::string> levels = split(optimization_levels, ",");
  const auto now =
      std::ranges::find(levels, config.artifact_path.empty() ? config.optimization : "none");
  const auto saved = std::ranges::find(levels, entry(optimization_key));
  return saved == levels.end() ? *now : *std::max(now, saved);
}

}  // namespace infermeter
