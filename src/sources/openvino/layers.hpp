#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor.hpp"

namespace infermeter::ir {

/// An operand or a result, as the file records it.
struct LayerPort {
  ElementType type = ElementType::undefined;
  Shape shape{};                     ///< open sizes are -1; empty too when the rank is open
  std::vector<std::string> names{};  ///< OpenVINO finds the tensor by any of them
};

/// Which result of which layer an operand is.
struct Source {
  size_t layer = 0;
  size_t output = 0;

  auto operator<=>(const Source&) const = default;
};

using Settings = std::map<std::string, std::string>;

struct Layer {
  std::string name;
  std::string type;
  std::string version;  ///< such as `opset8`
  Settings settings{};
  std::vector<LayerPort> inputs{};
  std::vector<Source> sources{};  ///< one for each of the inputs
  std::vector<LayerPort> outputs{};
  std::string tensor_name{};      ///< by which a Parameter is fed, or a Result is read
  std::vector<Settings> inner{};  ///< those of the constants in a loop's body or a branch
};

/// The layers of the main graph, each after those that it reads from. Throws InputError.
std::vector<Layer> read_layers(std::string_view xml);

/// Takes both spellings, `f32` and `FP32`. A type that ONNX lacks is one of the same width, if any.
ElementType parse_type(std::string_view text);
/// A list of numbers or of sizes. An open size, `?` or `1..8`, is -1.
std::vector<int64_t> parse_numbers(std::string_view text);

}  // namespace infermeter::ir
