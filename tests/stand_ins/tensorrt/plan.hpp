#pragma once

#include <array>
#include <optional>

#include "graph/core/model.hpp"

namespace infermeter::stand_in {

/// For each input, a shape for each `trt::Bound`.
using Ranges = std::map<std::string, std::array<Shape, 3>>;

/// The stand-in's engine, which is the ONNX file itself after one line of JSON.
struct Plan {
  std::string name;
  std::vector<Ranges> profiles;
  Blob onnx;
};

std::string serialise(const Plan& plan);
std::optional<Plan> deserialise(std::string_view bytes);

bool can_compute(const Node& node);
/// All of the model's values, from its inputs.
TensorMap compute_values(const Model& model, TensorMap values);

}  // namespace infermeter::stand_in
