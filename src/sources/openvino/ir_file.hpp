#pragma once

#include <optional>
#include <string>

#include "graph/onnx/onnx_file.hpp"

namespace infermeter {

/// Whether a path is named as the graphs in OpenVINO's own format, its IR, are.
bool is_ir_path(const Path& path);

/// Reads an IR as a model of ONNX operators, with no need of OpenVINO; see
/// `graph/core/foreign_graph.hpp` for how it differs from one. Its nodes have the names of their
/// layers. Its one external file is the `.bin`, which may be absent. Throws InputError with one
/// line that names the file, the fault and the remedy.
ModelFile load_ir(const Path& path);

std::string ir_conversion_advice(const Path& graph);

/// Why the model cannot be timed, with the remedy.
std::optional<std::string> ir_obstacle(const Path& graph, const ModelFile& file);

}  // namespace infermeter
