#pragma once

#include <optional>

#include "backends/onnxruntime/runtime.hpp"
#include "device/gpu.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// The execution provider behind a `--device`.
struct Provider {
  std::string name;           ///< as the runtime spells it
  std::optional<GpuApi> api;  ///< for those that we can hand device memory

  bool is_cpu() const { return name == "CPUExecutionProvider"; }
};

/// Options with this prefix are the provider's, not the session's.
inline constexpr std::string_view provider_option_prefix = "provider.";

/// Throws UnsupportedError, with the way to get it, for a provider that the library lacks.
Provider find_provider(const OnnxRuntime& runtime, const std::string& device);
/// The devices whose provider is in the library, less the GPUs that are not in sight.
std::vector<std::string> devices_in_reach(const OnnxRuntime& runtime);

/// What the provider is told: the user's options, then those that follow from `config`.
std::map<std::string, std::string> provider_options(const Provider& provider,
                                                    const SessionConfig& config);
/// Puts the provider ahead of the CPU. Throws UnsupportedError with the cause and the remedy.
void append_provider(const OnnxRuntime& runtime, const SessionConfig& config,
                     Ort::SessionOptions& options);

}  // namespace infermeter
