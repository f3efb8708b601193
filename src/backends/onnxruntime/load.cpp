#include "backends/onnxruntime/load.hpp"

#include <fmt/format.h>

#include "backends/onnxruntime/gpu_libraries.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/graph.hpp"
#include "model/onnx_file.hpp"

namespace infermeter {
namespace {

// The runtime names the node that has no kernel, but not its type.
void explain_missing_kernel(const SessionConfig& config, const Ort::Exception& error) {
  if (config.precision != "bf16" && precision_of(load_onnx(file_of(config)).model) != "bf16")
    return;
  throw UnsupportedError(
      fmt::format("ONNX Runtime has no bf16 kernels for this model on {}; try --precision fp16 or "
                  "another --backend ({})",
                  config.device, one_line(error.what())));
}

void explain_bad_artifact(const SessionConfig& config, const Ort::Exception& error) {
  std::string cause = one_line(error.what());
  try {
    load_onnx(config.artifact_path);
    const OrtErrorCode code = error.GetOrtErrorCode();
    if (code != ORT_INVALID_PROTOBUF && code != ORT_INVALID_GRAPH) return;
  } catch (const InputError& fault) {
    cause = fault.what();
  }
  throw RunError(
      fmt::format("{} is damaged, or is not an ONNX Runtime artifact; compile it again ({})",
                  quote(config.artifact_path), cause));
}

}  // namespace

const std::string& file_of(const SessionConfig& config) {
  return config.artifact_path.empty() ? config.model_path : config.artifact_path;
}

Ort::Session load_session(const OnnxRuntime& runtime, const SessionConfig& config,
                          const Ort::SessionOptions& options) try {
  return {runtime.environment, file_of(config).c_str(), options};
} catch (const Ort::Exception& error) {
  if (!config.artifact_path.empty()) explain_bad_artifact(config, error);
  if (error.GetOrtErrorCode() == ORT_NOT_IMPLEMENTED) explain_missing_kernel(config, error);
  rethrow(error);
}

void rethrow(const Ort::Exception& error) {
  const std::string_view message = error.what();
  if (const auto missing = explain_missing_library(message)) {
    throw UnsupportedError(*missing);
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
    throw UnsupportedError(error.what());
  }
  throw RunError(error.what());
}

}  // namespace infermeter
