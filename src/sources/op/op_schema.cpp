
#include <fmt/format.h>
#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/proto.hpp"
#include "sources/op/op_call.hpp"

namespace infermeter {
namespace {

using onnx::AttributeProto;
using onnx::OpSchema;

constexpr int usual_opset = 17;
constexpr int usual_ml_opset = 3;
constexpr int64_t most_window = int64_t{1} << 24;

// Sizes that the library divides by, or multiplies, without a look.
const std::set<std::string> positive_attributes = {"blocksize", "dilations",    "group",
                                                   "strides",   "kernel_shape", "num_outputs"};

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx.ml"; }

// The usual opset, or else the first that has the operator.
std::pair<const OpSchema*, int> find_schema(const OperatorCall& call) {
  if (!is_standard(call.domain)) return {nullptr, call.opset.value_or(1)};
  const int newest =
      onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at(call.domain).second;
  if (call.opset > newest) throw InputError(fmt::format("the newest opset is {}", newest));
  const int usual = call.domain.empty() ? usual_opset : usual_ml_opset;
  const auto first = static_cast<int>(call.opset.value_or(usual));
  for (int opset = first; opset <= (call.opset ? first : newest); ++opset) {
    const OpSchema* schema = onnx::OpSchemaRegistry::Schema(call.op, opset, call.domain);
    if (schema != nullptr && !schema->Deprecated()) return {schema, opset};
  }
  if (onnx::OpSchemaRegistry::Schema(call.op, call.domain) != nullptr) {
    throw InputError(fmt::format("opset {} has no {}; give another with opset=N", first, call.op));
  }
  throw InputError(fmt::format("{} is neither an ONNX operator, spelt as ONNX does, nor one of {}",
                               quote(call.op), join(short_form_names(), ", ")));
}

AttributeProto::AttributeType type_by_spelling(const std::vector<std::string>& words, bool list) {
  if (std::ranges::all_of(words, [](const auto& word) { return parse_int(word).has_value(); })) {
    return list ? AttributeProto::INTS : AttributeProto::INT;
  }
  if (std::ranges::all_of(words, [](const auto& word) { return parse_double(word).has_value(); })) {
    return list ? AttributeProto::FLOATS : AttributeProto::FLOAT;
  }
  return list ? AttributeProto::STRINGS : AttributeProto::STRING;
}

int64_t int_value(const std::string& key, const std::string& word) {
  auto value = parse_int(word);
  // Attributes such as Cast's `to` hold the number of a type.
  if (const auto type = parse_element_type(word)) value = static_cast<int64_t>(*type);
  if (!value) throw InputError(fmt::format("{} takes whole numbers, not {}", key, quote(word)));
  const int64_t least = key == "pads" ? 0 : 1;
  if ((key == "pads" || positive_attributes.contains(key)) &&
      (*value < least || *value > most_window)) {
    throw InputError(fmt::format("{} must be from {} to {}", key, least, most_window));
  }
  return *value;
}

float float_value(const std::string& key, const std::string& word) {
  const auto value = parse_double(word);
  if (!value) throw InputError(fmt::format("{} takes numbers, not {}", key, quote(word)));
  return static_cast<float>(*value);
}

Attribute typed_attribute(const OperatorCall& call, const OpSchema* schema, const std::string& key,
                          const std::string& text) {
  std::vector<std::string> words = split(text, ",");
  if (words.size() > 1 && words.back().empty()) words.pop_back();
  if (schema != nullptr && !schema->attributes().contains(key)) {
    std::vector<std::string> known;
    for (const auto& attribute : schema->attributes()) known.push_back(attribute.first);
    std::ranges::sort(known);
    throw InputError(fmt::format("{} has no attribute {}; it has {}", call.op, quote(key),
                                 known.empty() ? "none" : join(known, ", ")));
  }
  switch (schema != nullptr ? schema->attributes().at(key).type
                            : type_by_spelling(words, contains(text, ","))) {
    case AttributeProto::INT:
      return int_value(key, text);
    case AttributeProto::FLOAT:
      return float_value(key, text);
    case AttributeProto::STRING:
      return text;
    case AttributeProto::INTS:
      return map_list(words, std::bind_front(int_value, key));
    case AttributeProto::FLOATS:
      return map_list(words, std::bind_front(float_value, key));
    case AttributeProto::STRINGS:
      return words;
    case AttributeProto::TENSOR:
      return given_tensor({.type = call.type, .shape = {std::ssize(words)}, .values = words});
    default:
      throw InputError(fmt::format("a spec cannot hold {}; save the model as a file", quote(key)));
  }
}

// The last parameter of a variadic operator stands for all the rest.
std::string parameter_name(const std::vector<OpSchema::FormalParameter>& parameters, size_t index,
                           const char* otherwise) {
  const bool single =
      index < parameters.size() && parameters[index].GetOption() != OpSchema::Variadic;
  return single ? parameters[index].GetName() : fmt::format("{}{}", otherwise, index);
}

// `[ShapeInferenceError] (op_type:Conv): [ShapeInferenceError] The cause` becomes `The cause`.
std::string plain_message(const std::exception& error) {
  std::string text = one_line(error.what());
  for (const std::string_view mark : {"Error] ", "): "}) {
    if (const size_t at = text.rfind(mark); at != std::string::npos)
      text.erase(0, at + mark.size());
  }
  while (text.ends_with('.') || text.ends_with(' ')) text.pop_back();
  return printable(text);
}

ValueInfo to_value_info(const onnx::ValueInfoProto& value) {
  if (value.type().value_case() != onnx::TypeProto::VALUE_NOT_SET &&
      !value.type().has_tensor_type()) {
    throw InputError("its output is no tensor; save the model as a file");
  }
  const auto& tensor = value.type().tensor_type();
  const auto type = static_cast<ElementType>(tensor.elem_type());
  if (!tensor.has_shape()) return {value.name(), type};
  Shape shape;
  for (const auto& dim : tensor.shape().dim()) {
    if (dim.dim_value() < 0) throw InputError("its input is too small");
    shape.push_back(dim.has_dim_value() ? dim.dim_value() : -1);
  }
  return declare(value.name(), type, shape);
}

}  // namespace

ResolvedCall resolve_call(const OperatorCall& call) {
  const auto [schema, opset] = find_schema(call);
  ResolvedCall resolved{{call.op, {}, {}, {}, lower(call.op), call.domain}, {{call.domain, opset}}};
  resolved.opsets.emplace("", usual_opset);
  Node& node = resolved.node;
  const std::vector<OpSchema::FormalParameter> unknown;
  for (const Operand& operand : call.operands) {
    const std::string name = operand.name.empty()
                                 ? parameter_name(schema != nullptr ? schema->inputs() : unknown,
                                                  node.inputs.size(), "x")
                                 : operand.name;
    node.inputs.push_back(operand.kind == Operand::Kind::omitted ? "" : name);
  }
  for (const auto& [key, text] : call.attributes) {
    node.attributes[key] = typed_attribute(call, schema, key, text);
  }
  const int64_t needed = std::max<int64_t>(
      {schema != nullptr ? schema->min_output() : 1, 1, std::ssize(call.declared_outputs),
       std::min(node.get<int64_t>("num_outputs", 1), most_outputs)});
  const int64_t count = call.output_count.value_or(needed);
  for (int64_t i = 0; i < count; ++i)
    node.outputs.push_back(count == 1 ? "y" : fmt::format("y{}", i));
  return resolved;
}

std::vector<ValueInfo> checked_outputs(const Model& model) {
  const Node& node = model.graph.nodes.front();
  onnx::ModelProto proto;
  to_proto(model, {}, proto);
  try {
    if (is_standard(node.domain)) {
      const auto opset = static_cast<int>(model.opsets.at(node.domain));
      onnx::OpSchemaRegistry::Schema(node.op, opset, node.domain)->Verify(proto.graph().node(0));
    }
    onnx::shape_inference::InferShapes(proto, onnx::OpSchemaRegistry::Instance(),
                                       onnx::ShapeInferenceOptions(true, 1));
  } catch (const std::exception& error) {
    throw InputError(plain_message(error));
  }
  const auto& inferred = proto.graph().value_info();
  return map_list(node.outputs, [&](const std::string& name) {
    const auto found = std::ranges::find(inferred, name, &onnx::ValueInfoProto::name);
    return found == inferred.end() ? ValueInfo{name} : to_value_info(*found);
  });
}

}  // namespace infermeter
