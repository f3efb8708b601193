#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "graph/onnx/onnx_file.hpp"

namespace infermeter {

/// One way in which a user can name a model.
struct ModelFormat {
  /// Whether the name, as it was typed, is of this format.
  bool (*claims)(const Path& name);
  /// Throws InputError.
  ModelFile (*read)(const Path& name);
  /// Where it is quicker, reads the graph with hollow weights.
  ModelFile (*read_graph)(const Path& name) = nullptr;
  std::string_view name = "onnx";  ///< what a back end must read, as Capabilities::reads has it
  bool is_file = true;
  bool is_operator = false;  ///< whether a model is one operator, whose work a row reports

  // The rest is for a format whose graph can be analysed, but not run or changed. The one way to
  // run such a model is to hand its own files to a runtime that reads them.
  std::string_view title{};
  /// `convert it to ONNX with ...`.
  std::string (*conversion_advice)(const Path& name) = nullptr;
  /// Why no runtime could load these files, with the remedy.
  std::optional<std::string> (*obstacle)(const Path& name, const ModelFile& file) = nullptr;
  /// Whether it is a runtime's own. That runtime then gives the meaning of the file, can change its
  /// fixed sizes, and names its kernels after the nodes.
  bool is_native = false;
};

/// The format of a name that is no artifact.
const ModelFormat& format_of(const std::string& name);

}  // namespace infermeter
