#pragma once

#include <optional>

#include "backends/onnxruntime/plugins.hpp"
#include "runtime/backend.hpp"
#include "runtime/gpu/gpu.hpp"

namespace infermeter {

/// The execution provider behind a `--device`.
struct Provider {
  std::string name;           ///< as the runtime spells it
  std::optional<GpuApi> api;  ///< for those that we can hand device memory
  std::optional<Plugin> plugin{};

  bool is_cpu() const { return name == "CPUExecutionProvider"; }
  /// Whether it may lower any node to the model's precision, those that were kept in fp32 too.
  bool chooses_precision(const SessionConfig& config) const;
};

/// Options with this prefix are the provider's, not the session's.
inline constexpr std::string_view provider_option_prefix = "provider.";

/// Throws UnsupportedError, with the way to get it, for a provider that the library lacks.
Provider find_provider(const OnnxRuntime& runtime, const SessionConfig& config);
/// Lists the devices whose provider loads and finds its hardware, and what stops the others.
void find_devices(const OnnxRuntime& runtime, const RuntimeSettings& settings, Probe& probe);
/// Loads NVIDIA's libraries for a provider that has an `api`, and opens its GPU through them.
/// Throws UnsupportedError.
std::unique_ptr<Device> open_provider_gpu(const OnnxRuntime& runtime, const Provider& provider,
                                          const SessionConfig& config);

/// What the provider is told: the user's options, then those that follow from `config`.
std::map<std::string, std::string> provider_options(const Provider& provider,
                                                    const SessionConfig& config);
/// What CUDA's provider is told when it takes the nodes that TensorRT's cannot; none for any other.
std::map<std::string, std::string> fallback_options(const Provider& provider,
                                                    const SessionConfig& config);
/// Puts the provider ahead of the CPU. NVIDIA's compute on `stream`, unless it is null. Throws
/// UnsupportedError with the cause and the remedy.
void append_provider(const OnnxRuntime& runtime, const SessionConfig& config, void* stream,
                     Ort::SessionOptions& options);

}  // namespace infermeter
