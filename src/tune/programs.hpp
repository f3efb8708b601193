#pragma once

// Short programs that load a tuned model as it was measured, and time it.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/backend.hpp"

namespace infermeter {

inline constexpr std::string_view inputs_file = "inputs.bin";

/// An input that lies in `inputs_file`. Each string ends with a zero byte.
struct StoredInput {
  Port port;
  size_t offset = 0;
  size_t bytes = 0;
};

struct Deployment {
  std::string model_file;  ///< in the programs' folder
  std::string summary;     ///< what it is and what was measured, with no text of the user's
  SessionConfig config;
  std::map<std::string, std::string> options;  ///< the runtime's own, as they were in force
  std::vector<StoredInput> inputs;             ///< in the model's order
  int64_t batch = 1;
  /// Whether the outputs are tensors whose shapes are the same in every call.
  bool has_fixed_outputs = false;
  std::vector<std::string> cpu_inputs{};  ///< of a GPU's model, those that stay on the host

  bool has_strings() const;
};

enum class ProgramKind { ort, ort_cuda, ort_plugin, openvino, tvm, tvm_cuda, tensorrt };

/// Nothing for a back end and device that have no programs.
std::optional<ProgramKind> program_kind(const SessionConfig& config);

/// Why no programs can be written; nothing when they can.
std::optional<std::string> why_no_programs(const Deployment& deployment);
std::string python_program(const Deployment& deployment);
std::string cpp_program(const Deployment& deployment);

// For the two writers.

using TextMap = std::map<std::string, std::string>;

/// A string literal, in plain ASCII, that both languages read back as the same UTF-8 text.
std::string literal(std::string_view text);
/// Replaces each `@name@`. What it puts in is not searched again.
std::string fill_in(std::string_view text, const TextMap& values);
size_t output_index(const SessionConfig& config, const std::string& name);
/// The names as literals, between commas.
std::string name_literals(const std::vector<std::string>& names);
/// The lines that a program begins with: the summary, and what its user must know.
std::vector<std::string> program_notes(const Deployment& deployment);
/// Each key and value as literals in `format`, between commas.
std::string pair_literals(const TextMap& pairs, std::string_view format);
/// Whether a GPU's outputs can stay in the buffers of the first call.
bool reuses_outputs(const Deployment& deployment);
/// Whether all streams run one session of ONNX Runtime's.
bool shares_ort_session(const SessionConfig& config);
/// ONNX Runtime's options that are not the provider's.
TextMap ort_session_options(const Deployment& deployment);
/// Its providers' options: those of a plugin, or of CUDA and, if it comes first, of TensorRT.
struct OrtProviderOptions {
  TextMap plugin, cuda, tensorrt;
};
OrtProviderOptions ort_provider_options(const Deployment& deployment);
/// Which of a plugin provider's devices to ask for.
int64_t plugin_device_index(const SessionConfig& config);
/// Whether TF32 must be turned off in the environment, as its TensorRT provider has no such option.
bool overrides_tf32(const SessionConfig& config);
/// ONNX Runtime's constant for the level of optimisation.
std::string ort_level(const SessionConfig& config);
/// The value of one of ONNX Runtime's options that take a count, `true` or `parallel`.
int64_t option_count(const std::string& value);

}  // namespace infermeter
