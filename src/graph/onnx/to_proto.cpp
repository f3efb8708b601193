#include <type_traits>

#include "base/error.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/proto.hpp"

namespace infermeter {
namespace {

void restore(google::protobuf::MessageLite& message, const std::string& serialised) {
  if (!message.ParseFromString(serialised)) throw RunError("a stored part of the model is broken");
}

void set_entry(onnx::StringStringEntryProto& entry, std::string_view key, std::string_view value) {
  entry.set_key(key);
  entry.set_value(value);
}

onnx::ValueInfoProto write_value(const ValueInfo& value) {
  onnx::ValueInfoProto proto;
  proto.set_name(value.name);
  if (!value.container.empty()) restore(*proto.mutable_type(), value.type_proto);
  if (!value.container.empty() || value.type == ElementType::undefined) return proto;
  auto* type = proto.mutable_type()->mutable_tensor_type();
  type->set_elem_type(static_cast<int32_t>(value.type));
  if (!value.dims) return proto;
  auto* shape = type->mutable_shape();
  for (const Dimension& dim : *value.dims) {
    auto* entry = shape->add_dim();
    if (dim.size >= 0) entry->set_dim_value(dim.size);
    if (dim.size < 0 && !dim.name.empty()) entry->set_dim_param(dim.name);
  }
  return proto;
}

onnx::GraphProto write_graph(const Graph& graph, const ExternalPlacer& place) {
  onnx::GraphProto proto;
  proto.set_name(graph.name.empty() ? "graph" : graph.name);
  for (const ValueInfo& input : graph.inputs) *proto.add_input() = write_value(input);
  for (const ValueInfo& output : graph.outputs) *proto.add_output() = write_value(output);
  for (const Node& node : graph.nodes) *proto.add_node() = to_proto(node, place);
  for (const auto& [name, tensor] : graph.weights) {
    (*proto.add_initializer() = to_proto(tensor, place)).set_name(name);
    if (graph.overridable_weights.contains(name)) {
      *proto.add_input() = write_value(declare(name, tensor.type, tensor.shape));
    }
  }
  for (const auto& weight : graph.sparse_weights) {
    restore(*proto.add_sparse_initializer(), weight.second);
  }
  return proto;
}

struct AttributeWriter {
  using Proto = onnx::AttributeProto;
  Proto& proto;
  const ExternalPlacer& place;

  void operator()(int64_t value) { as(Proto::INT).set_i(value); }
  void operator()(float value) { as(Proto::FLOAT).set_f(value); }
  void operator()(const std::string& value) { as(Proto::STRING).set_s(value); }
  void operator()(const Tensor& value) { *as(Proto::TENSOR).mutable_t() = to_proto(value, place); }
  void operator()(const Subgraph& g) { *as(Proto::GRAPH).mutable_g() = write_graph(*g, place); }
  void operator()(const std::vector<int64_t>& list) {
    as(Proto::INTS).mutable_ints()->Add(list.begin(), list.end());
  }
  void operator()(const std::vector<float>& list) {
    as(Proto::FLOATS).mutable_floats()->Add(list.begin(), list.end());
  }
  void operator()(const std::vector<std::string>& list) {
    as(Proto::STRINGS).mutable_strings()->Add(list.begin(), list.end());
  }
  void operator()(const OpaqueAttribute& value) { restore(proto, value.proto); }

  Proto& as(Proto::AttributeType type) {
    proto.set_type(type);
    return proto;
  }
};

}  // namespace

onnx::TensorProto to_proto(const Tensor& tensor, const ExternalPlacer& place) {
  onnx::TensorProto proto;
  proto.set_data_type(static_cast<int32_t>(tensor.type));
  proto.mutable_dims()->Add(tensor.shape.begin(), tensor.shape.end());
  if (tensor.type == ElementType::string) {
    proto.mutable_string_data()->Add(tensor.strings.begin(), tensor.strings.end());
  } else if (const auto range = place ? place(tensor) : std::nullopt) {
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    set_entry(*proto.add_external_data(), "location", range->location);
    set_entry(*proto.add_external_data(), "offset", std::to_string(range->offset));
    set_entry(*proto.add_external_data(), "length", std::to_string(range->length));
  } else {
    proto.set_raw_data(std::string(tensor.bytes.view()));
  }
  return proto;
}

onnx::NodeProto to_proto(const Node& node, const ExternalPlacer& place) {
  onnx::NodeProto proto;
  proto.set_op_type(node.op);
  if (!node.name.empty()) proto.set_name(node.name);
  if (!node.domain.empty()) proto.set_domain(node.domain);
  proto.mutable_input()->Add(node.inputs.begin(), node.inputs.end());
  proto.mutable_output()->Add(node.outputs.begin(), node.outputs.end());
  for (const auto& [key, value] : node.attributes) {
    auto* attribute = proto.add_attribute();
    std::visit(AttributeWriter{*attribute, place}, value);
    attribute->set_name(key);
  }
  return proto;
}

onnx::ModelProto to_proto(const Model& model, const ExternalPlacer& place) {
  onnx::ModelProto proto;
  restore(proto, model.header);
  // Version 4 is the first in which a weight need not be an input.
  proto.set_ir_version(std::max<int64_t>(model.ir_version, 4));
  for (const auto& [domain, version] : model.opsets) {
    auto* opset = proto.add_opset_import();
    opset->set_domain(domain);
    opset->set_version(version);
  }
  for (const auto& [key, value] : model.metadata)
    set_entry(*proto.add_metadata_props(), key, value);
  *proto.mutable_graph() = write_graph(model.graph, place);
  return proto;
}

}  // namespace infermeter
