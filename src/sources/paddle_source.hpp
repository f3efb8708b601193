#pragma once

#include <optional>
#include <string>

#include "result/case.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

// Of a Paddle model only the graph is read, so its `ModelSource::model()` can be analysed but not
// run. The one way to run it is to hand its own files to a runtime that reads them.

inline constexpr std::string_view paddle_backend = "openvino";

bool is_paddle(const ModelSource& source);

/// Says that `action`, such as `convert`, needs ONNX, and how to convert the model.
std::string needs_onnx(const ModelSource& source, std::string_view action);

/// Why a Paddle model's own files cannot serve this case, with the remedy. Nothing when they can.
std::optional<std::string> paddle_obstacle(const ModelSource& source, const Case& point);

}  // namespace infermeter
