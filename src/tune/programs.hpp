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

  bool has_strings() const;
};

/// Why no programs can be written; nothing when they can.
std::optional<std::string> why_no_programs(const Deployment& deployment);
std::string python_program(const Deployment& deployment);
std::string cpp_program(const Deployment& deployment);

// For the two writers.

/// A string literal, in plain ASCII, that both languages read back as the same UTF-8 text.
std::string literal(std::string_view text);
/// Replaces each `@name@`. What it puts in is not searched again.
std::string fill_in(std::string_view text, const std::map<std::string, std::string>& values);
size_t output_index(const SessionConfig& config, const std::string& name);
/// The outputs' names as literals, between commas.
std::string output_literals(const SessionConfig& config);
/// ONNX Runtime's constant for the level of optimisation.
std::string ort_level(const SessionConfig& config);
/// The value of one of ONNX Runtime's options that take a count, `true` or `parallel`.
int64_t option_count(const std::string& value);

}  // namespace infermeter
