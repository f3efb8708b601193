#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/core/model.hpp"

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

/// Turns a short form, such as `conv2d`, into the call of its ONNX operator, and leaves any other
/// call as it is. Throws InputError.
void expand_short_form(OperatorCall& call);

std::vector<std::string> short_form_names();
/// A spec that works, for the short form of that name where there is one.
std::string example_spec(std::string_view name);

// What the ONNX library knows of a call's operator. Both functions below throw InputError.

struct ResolvedCall {
  Node node;  ///< with named operands and typed attributes
  std::map<std::string, int64_t> opsets;
};

/// In a domain that the library does not know, an attribute's type follows from its spelling.
ResolvedCall resolve_call(const OperatorCall& call);

/// Checks a model of one node, and gives that node's outputs. Where the library cannot tell them,
/// they have no dimensions.
std::vector<ValueInfo> checked_outputs(const Model& model);

}  // namespace infermeter
