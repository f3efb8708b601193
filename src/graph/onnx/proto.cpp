#include "graph/onnx/proto.hpp"

#include <fmt/format.h>

#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/core/dropout.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/onnx/wire.hpp"

namespace infermeter {
namespace {

constexpr int64_t most_sparse_elements = int64_t{1} << 34;

// Packs the low `width` bytes of each number, which is how ONNX stores narrow types in wide fields.
template <class Numbers>
std::string narrow(const Numbers& numbers, size_t width) {
  std::string bytes;
  for (const auto number : numbers) {
    bytes.append(reinterpret_cast<const char*>(&number), std::min(width, sizeof number));
  }
  return bytes;
}

std::string inline_bytes(const onnx::TensorProto& proto, ElementType type) {
  if (proto.has_raw_data()) return proto.raw_data();
  const auto width = static_cast<size_t>(std::max(traits(type).bits / 8, 1));
  return narrow(proto.float_data(), 4) + narrow(proto.double_data(), 8) +
         narrow(proto.int32_data(), width) + narrow(proto.int64_data(), 8) +
         narrow(proto.uint64_data(), width);
}

std::optional<ExternalRange> external_range(const onnx::TensorProto& proto, int64_t expected) {
  ExternalRange range{.location = "", .offset = 0, .length = expected};
  bool in_model_file = false;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == in_model_file_key) in_model_file = true;
    if (entry.key() == "location") range.location = entry.value();
    if (entry.key() == "offset") range.offset = parse_int(entry.value()).value_or(-1);
    if (entry.key() == "length") range.length = parse_int(entry.value()).value_or(-1);
  }
  if (!in_model_file && proto.data_location() != onnx::TensorProto::EXTERNAL) return std::nullopt;
  if (in_model_file) range.location.clear();
  if (range.offset < 0 || range.length < 0 || (!in_model_file && range.location.empty())) {
    throw InputError(fmt::format("tensor {} has no valid place for its data", quote(proto.name())));
  }
  if (range.length == 0) range.length = expected;
  return range;
}

// The places are flat, or else a row of coordinates for each value.
Tensor dense_form(const onnx::SparseTensorProto& proto, const ExternalReader& read) {
  const Tensor values = from_proto(proto.values(), read);
  const Tensor places = from_proto(proto.indices(), read);
  const Shape shape(proto.dims().begin(), proto.dims().end());
  const int64_t width = traits(values.type).bits / 8;
  const Shape extents = places.shape.size() == 2 ? shape : Shape{element_count(shape)};
  const auto refuse = [&](std::string_view fault) {
    throw InputError(fmt::format("sparse tensor {} {}", quote(proto.values().name()), fault));
  };
  if (width == 0)
    refuse(fmt::format("holds {} values; save it in dense form", name_of(values.type)));
  if (!is_known(shape) || (values.size() > 0 && !is_integer(places.type)) ||
      places.size() != values.size() * rank_of(extents)) {
    refuse("has not one place for each value; export it again");
  }
  if (is_hollow(values) || is_hollow(places)) return hollow_tensor(values.type, shape);
  const auto scatter = [&](char* bytes) {
    for (int64_t value = 0, next = 0; value < values.size(); ++value) {
      int64_t place = 0;
      for (const int64_t extent : extents) {
        const int64_t index = int_at(places, next++);
        if (index < 0 || index >= extent) refuse("has a place outside its shape; export it again");
        place = place * extent + index;
      }
      std::memcpy(bytes + place * width, values.bytes.data() + value * width, width);
    }
  };
  if (element_count(shape) > most_sparse_elements) refuse("is past the limit of 2^34 elements");
  return {values.type, shape, Blob::scattered(byte_size(values.type, shape), scatter)};
}

std::string container_name(const onnx::TypeProto& type) {
  if (type.has_sequence_type()) return "sequence";
  if (type.has_map_type()) return "map";
  if (type.has_optional_type()) return "optional";
  return type.has_sparse_tensor_type() ? "sparse tensor" : "opaque value";
}

ValueInfo read_value(const onnx::ValueInfoProto& proto) {
  ValueInfo value{.name = proto.name()};
  const onnx::TypeProto& type = proto.type();
  if (type.value_case() == onnx::TypeProto::VALUE_NOT_SET) return value;
  if (!type.has_tensor_type()) {
    value.container = container_name(type);
    value.type_proto = type.SerializeAsString();
    return value;
  }
  value.type = static_cast<ElementType>(type.tensor_type().elem_type());
  if (!type.tensor_type().has_shape()) return value;
  value.dims.emplace();
  for (const auto& dim : type.tensor_type().shape().dim()) {
    const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
    value.dims->push_back({fixed ? dim.dim_value() : -1, dim.dim_param()});
  }
  return value;
}

Graph read_graph(const onnx::GraphProto& proto, const ExternalReader& read, int64_t ir_version);

// Files from before IR version 2 do not name an attribute's type, so the filled field counts too.
Attribute read_attribute(const onnx::AttributeProto& proto, const ExternalReader& read,
                         int64_t ir_version) {
  using Proto = onnx::AttributeProto;
  const auto is = [&](Proto::AttributeType type, bool filled) {
    return proto.type() == type || (proto.type() == Proto::UNDEFINED && filled);
  };
  if (is(Proto::INT, proto.has_i())) return proto.i();
  if (is(Proto::FLOAT, proto.has_f())) return proto.f();
  if (is(Proto::STRING, proto.has_s())) return proto.s();
  if (is(Proto::TENSOR, proto.has_t())) return from_proto(proto.t(), read);
  if (is(Proto::GRAPH, proto.has_g())) {
    return std::make_shared<const Graph>(read_graph(proto.g(), read, ir_version));
  }
  if (is(Proto::INTS, proto.ints_size() > 0)) {
    return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
  }
  if (is(Proto::FLOATS, proto.floats_size() > 0)) {
    return std::vector<float>(proto.floats().begin(), proto.floats().end());
  }
  if (is(Proto::STRINGS, proto.strings_size() > 0)) {
    return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
  }
  return OpaqueAttribute{proto.SerializeAsString()};
}

std::string standard_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

Graph read_graph(const onnx::GraphProto& proto, const ExternalReader& read, int64_t ir_version) {
  Graph graph;
  graph.name = proto.name();
  for (const auto& weight : proto.initializer()) {
    graph.weights[weight.name()] = from_proto(weight, read);
  }
  for (const auto& weight : proto.sparse_initializer()) {
    const std::string& name = weight.values().name();
    const Tensor& dense = graph.weights[name] = dense_form(weight, read);
    if (weight.values().external_data().empty() && weight.indices().external_data().empty())
      graph.sparse_forms[name] = {Blob(weight.SerializeAsString()), dense};
  }
  for (const auto& input : proto.input()) {
    if (!graph.weights.contains(input.name())) {
      graph.inputs.push_back(read_value(input));
    } else if (ir_version >= 4) {
      // Before version 4 every weight had to be listed, and runtimes treat them as constants.
      graph.overridable_weights[input.name()] = read_value(input);
    }
  }
  for (const auto& output : proto.output()) graph.outputs.push_back(read_value(output));
  graph.nodes.reserve(proto.node_size());
  for (const auto& source : proto.node()) {
    Node node{.op = source.op_type(),
              .inputs = {source.input().begin(), source.input().end()},
              .outputs = {source.output().begin(), source.output().end()},
              .name = source.name(),
              .domain = standard_domain(source.domain())};
    for (const auto& attribute : source.attribute()) {
      if (node.op == "Constant" && attribute.has_sparse_tensor()) {
        node.attributes["value"] = dense_form(attribute.sparse_tensor(), read);
      } else {
        node.attributes[attribute.name()] = read_attribute(attribute, read, ir_version);
      }
    }
    graph.nodes.push_back(std::move(node));
  }
  if (!sort_nodes(graph)) throw InputError("its nodes form a cycle; export it again");
  return graph;
}

void restore(google::protobuf::MessageLite& message, std::string_view serialised) {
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

void write_graph(const Graph& graph, const ExternalPlacer& place, onnx::GraphProto& proto) {
  proto.set_name(graph.name.empty() ? "graph" : graph.name);
  for (const ValueInfo& input : graph.inputs) *proto.add_input() = write_value(input);
  for (const ValueInfo& output : graph.outputs) *proto.add_output() = write_value(output);
  for (const Node& node : graph.nodes) to_proto(node, place, *proto.add_node());
  for (const auto& [name, tensor] : graph.weights) {
    const SparseForm sparse = entry_or(graph.sparse_forms, name, {});
    if (sparse.proto.size() > 0 && sparse.dense.bytes.data() == tensor.bytes.data() &&
        sparse.dense.shape == tensor.shape) {
      restore(*proto.add_sparse_initializer(), sparse.proto.view());
    } else {
      onnx::TensorProto& weight = *proto.add_initializer();
      to_proto(tensor, place, weight);
      weight.set_name(name);
    }
    if (graph.overridable_weights.contains(name)) {
      ValueInfo declared = graph.overridable_weights.at(name);
      declared.name = name;
      declared.type = tensor.type;
      *proto.add_input() = write_value(declared);
    }
  }
}

struct AttributeWriter {
  using Proto = onnx::AttributeProto;
  Proto& proto;
  const ExternalPlacer& place;

  void operator()(int64_t value) { as(Proto::INT).set_i(value); }
  void operator()(float value) { as(Proto::FLOAT).set_f(value); }
  void operator()(const std::string& value) { as(Proto::STRING).set_s(value); }
  void operator()(const Tensor& value) { to_proto(value, place, *as(Proto::TENSOR).mutable_t()); }
  void operator()(const Subgraph& g) { write_graph(*g, place, *as(Proto::GRAPH).mutable_g()); }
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

Tensor from_proto(const onnx::TensorProto& proto, const ExternalReader& read) {
  Tensor tensor{.type = static_cast<ElementType>(proto.data_type()),
                .shape = {proto.dims().begin(), proto.dims().end()},
                .bytes = {},
                .strings = {proto.string_data().begin(), proto.string_data().end()}};
  const auto refuse = [&](std::string_view fault) {
    throw InputError(fmt::format("tensor {} ({} {}) {}", quote(proto.name()), name_of(tensor.type),
                                 shorten(format_shape(tensor.shape), 60), fault));
  };
  if (!is_known(tensor.shape)) refuse("has a negative size");
  if (tensor.type == ElementType::string) {
    if (std::ssize(tensor.strings) != tensor.size()) refuse("has the wrong number of strings");
    return tensor;
  }
  const int64_t expected = byte_size(tensor.type, tensor.shape);
  const auto range = external_range(proto, expected);
  try {
    tensor.bytes = range ? read.bytes_at(*range) : Blob(inline_bytes(proto, tensor.type));
    if (tensor.bytes.size() == 0 && expected > 0)
      refuse("holds no data, so only `inspect` and `predict` can use the model");
  } catch (const std::runtime_error& absence) {
    if (!read.note_absence) throw;
    read.note_absence(absence.what());
    return hollow_tensor(tensor.type, tensor.shape);
  }
  // A type newer than this program has an unknown width, and is passed on as it is.
  if (traits(tensor.type).bits > 0 && std::cmp_not_equal(tensor.bytes.size(), expected)) {
    refuse(fmt::format("holds {} bytes where it needs {}", tensor.bytes.size(), expected));
  }
  return tensor;
}

Model from_proto(onnx::ModelProto& proto, const ExternalReader& read) {
  Model model;
  model.ir_version = proto.ir_version();
  for (const auto& opset : proto.opset_import()) {
    model.opsets[standard_domain(opset.domain())] = opset.version();
  }
  if (model.opsets.empty() && model.ir_version < 3) model.opsets[""] = 1;
  model.graph = read_graph(proto.graph(), read, model.ir_version);
  mark_idle_dropouts(model.graph);
  for (const auto& entry : proto.metadata_props()) model.metadata[entry.key()] = entry.value();
  proto.clear_metadata_props();
  // Clearing it would visit every node again.
  if (proto.GetArena() != nullptr) proto.unsafe_arena_release_graph();
  proto.clear_graph();
  proto.clear_opset_import();
  model.header = proto.SerializeAsString();
  return model;
}

void to_proto(const Tensor& tensor, const ExternalPlacer& place, onnx::TensorProto& proto) {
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
    proto.set_raw_data(tensor.bytes.view());
  }
}

void to_proto(const Node& node, const ExternalPlacer& place, onnx::NodeProto& proto) {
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
}

void to_proto(const Model& model, const ExternalPlacer& place, onnx::ModelProto& proto) {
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
  write_graph(model.graph, place, *proto.mutable_graph());
}

}  // namespace infermeter
