#include "sources/paddle_source.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "graph/core/foreign_graph.hpp"
#include "graph/core/graph.hpp"
#include "sources/paddle/paddle_file.hpp"

namespace infermeter {

bool is_paddle(const ModelSource& source) { return is_translated(source.original()); }

std::string needs_onnx(const ModelSource& source, std::string_view action) {
  return fmt::format("{} is a Paddle model, and {} needs ONNX; {}", quote(source.name()), action,
                     paddle_conversion_advice(source.name()));
}

std::optional<std::string> paddle_obstacle(const ModelSource& source, const Case& point) {
  const Path path = source.name();
  if (path.extension() != ".pdmodel") {
    return "OpenVINO reads a Paddle model only as a .pdmodel file, and no other runtime reads "
           "one; " +
           paddle_conversion_advice(path);
  }
  if (point.backend != paddle_backend) {
    return fmt::format("{} reads no Paddle model; pass --backend {}, or {}", point.backend,
                       paddle_backend, paddle_conversion_advice(path));
  }
  if (point.precision != precision_of(source.model()))
    return needs_onnx(source, "a change of precision");
  if (source.has_external_data()) return std::nullopt;
  return fmt::format(
      "running it needs its weights, and {} cannot be read; put that file there, or use predict, "
      "which needs none",
      quote(paddle_weights_path(path).string()));
}

}  // namespace infermeter
