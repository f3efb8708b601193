#pragma once

#include <string>
#include <string_view>

#include "graph/onnx/onnx_file.hpp"

namespace infermeter {

/// Whether a path is named as Paddle's graphs are: `.pdmodel`, `.json` or `__model__`.
bool is_paddle_path(const Path& path);

/// Reads a Paddle graph of either format as a model of standard ONNX operators, with no need of
/// Paddle or of the weights; see `graph/core/foreign_graph.hpp` for how it differs from one. Its
/// one external file is the weights file, where that is there, and is not read. Throws InputError
/// with one line that names the file, the fault and the remedy.
ModelFile load_paddle(const Path& path);
/// The model alone, from bytes in memory. Its errors do not name the file.
Model parse_paddle(std::string_view bytes);

/// `convert it to ONNX with ...`, with a command to run.
std::string paddle_conversion_advice(const Path& graph);

/// Why OpenVINO could not load a model's own files, with the remedy.
std::optional<std::string> paddle_obstacle(const Path& graph, const ModelFile& file);

}  // namespace infermeter
