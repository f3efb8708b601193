#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor.hpp"

namespace infermeter {

inline constexpr int64_t most_outputs = 1024;

struct Operand {
  enum class Kind { input, seeded, given, omitted };
  Kind kind = Kind::input;
  ElementType type = ElementType::float32;
  Shape shape{};
  std::vector<std::string> values{};  ///< of a given one: every element, or one for all
  std::string name{};                 ///< empty for the name that the schema gives it
};

/// An operator spec, taken apart.
struct OperatorCall {
  std::string op;
  std::string domain;
  std::optional<int64_t> opset;
  ElementType type = ElementType::float32;  ///< of the operands that name none
  bool constant_weights = false;            ///< whether the operands after the first are seeded
  std::vector<Operand> operands;
  std::map<std::string, std::string> attributes;
  std::optional<int64_t> output_count;
  std::vector<Operand> declared_outputs;
};

/// Reads the syntax, and knows no operators. Throws InputError.
OperatorCall parse_operator_call(std::string_view spec);

/// The tensor of an operand whose values are given. Throws InputError when they do not fit it.
Tensor given_tensor(const Operand& operand);

}  // namespace infermeter
