#include "jobs/paddle_subject.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "model/foreign_graph.hpp"
#include "model/graph.hpp"
#include "paddle/paddle_file.hpp"

namespace infermeter {

bool is_paddle(const Subject& subject) { return is_translated(subject.original()); }

std::string needs_onnx(const Subject& subject, std::string_view action) {
  return fmt::format("{} is a Paddle model, and {} needs ONNX; {}", quote(subject.name()), action,
                     paddle_conversion_advice(subject.name()));
}

std::optional<std::string> paddle_obstacle(const Subject& subject, const Case& point) {
  const Path path = subject.name();
  if (path.extension() != ".pdmodel") {
    return "OpenVINO reads a Paddle model only as a .pdmodel file, and no other runtime reads "
           "one; " +
           paddle_conversion_advice(path);
  }
  if (point.backend != paddle_backend) {
    return fmt::format("{} reads no Paddle model; pass --backend {}, or {}", point.backend,
                       paddle_backend, paddle_conversion_advice(path));
  }
  if (point.precision != precision_of(subject.model()))
    return needs_onnx(subject, "a change of precision");
  if (subject.has_external_data()) return std::nullopt;
  return fmt::format(
      "running it needs its weights, and {} cannot be read; put that file there, or use predict, "
      "which needs none",
      quote(paddle_weights_path(path).string()));
}

}  // namespace infermeter
