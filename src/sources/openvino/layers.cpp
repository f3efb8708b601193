#include "sources/openvino/layers.hpp"

#include <fmt/format.h>
#include <pugixml.hpp>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter::ir {
namespace {

constexpr int oldest_version = 10;

const std::map<std::string, std::string> onnx_type_names = {
    {"i4", "int4"},           {"u4", "uint4"},
    {"nf4", "uint4"},         {"u2", "uint2"},
    {"i8", "int8"},           {"u8", "uint8"},
    {"i16", "int16"},         {"u16", "uint16"},
    {"i32", "int32"},         {"u32", "uint32"},
    {"i64", "int64"},         {"u64", "uint64"},
    {"f4e2m1", "float4e2m1"}, {"f8e4m3", "float8e4m3fn"},
    {"f8e5m2", "float8e5m2"}, {"f8e8m0", "float8e8m0"}};

[[noreturn]] void refuse_damage(const std::string& fault) {
  throw InputError(fault + "; save it again with openvino.save_model");
}

// Commas part them, and one within a name has a backslash before it.
std::vector<std::string> parse_names(std::string_view text) {
  std::vector<std::string> names;
  if (text.empty()) return names;
  for (const std::string& part : split(text, ",")) {
    if (!names.empty() && names.back().ends_with('\\')) {
      names.back().back() = ',';
      names.back() += part;
    } else if (!part.empty()) {
      names.push_back(part);
    }
  }
  return names;
}

Settings settings_of(const pugi::xml_node& layer) {
  Settings settings;
  for (const pugi::xml_attribute& each : layer.child("data").attributes())
    settings[each.name()] = each.value();
  return settings;
}

// Edges name the ports by these, which lie in the document.
using PortIds = std::vector<std::string_view>;

size_t place_of(const PortIds& ids, std::string_view id) {
  return std::ranges::find(ids, id) - ids.begin();
}

std::vector<LayerPort> read_ports(const pugi::xml_node& side, PortIds& ids) {
  std::vector<LayerPort> ports;
  for (const pugi::xml_node& element : side.children("port")) {
    ids.emplace_back(element.attribute("id").value());
    LayerPort& port = ports.emplace_back(parse_type(element.attribute("precision").value()));
    for (const pugi::xml_node& size : element.children("dim"))
      port.shape.push_back(std::max<int64_t>(size.text().as_llong(-1), -1));
    if (port.shape.size() > max_rank) refuse_damage("it has a tensor of too many axes");
    port.names = parse_names(element.attribute("names").value());
  }
  return ports;
}

class LayerReader {
 public:
  std::vector<Layer> read(const pugi::xml_node& net) {
    const auto elements = net.child("layers").children("layer");
    layers_.reserve(std::distance(elements.begin(), elements.end()));
    for (const pugi::xml_node& element : elements) add_layer(element);
    for (const pugi::xml_node& edge : net.child("edges").children("edge")) add_edge(edge);
    std::map<std::string, int> counts;
    for (Layer& layer : layers_) {
      if (has(layer.sources, SIZE_MAX, &Source::layer))
        refuse_damage("nothing feeds its layer " + quote(layer.name));
      if (layer.type != "Parameter" && layer.type != "Result") continue;
      layer.tensor_name =
          choose_name(layer, counts[layer.type]++, net.attribute("version").as_int());
    }
    return in_running_order();
  }

 private:
  struct Places {
    size_t layer = 0;
    PortIds inputs{};
    PortIds outputs{};
  };

  void add_layer(const pugi::xml_node& element) {
    const auto [entry, is_new] =
        by_id_.try_emplace(element.attribute("id").value(), layers_.size());
    if (!is_new) refuse_damage("two of its layers have the id " + quote(entry->first));
    Layer& layer =
        layers_.emplace_back(element.attribute("name").value(), element.attribute("type").value(),
                             element.attribute("version").value(), settings_of(element));
    layer.inputs = read_ports(element.child("input"), entry->second.inputs);
    layer.outputs = read_ports(element.child("output"), entry->second.outputs);
    layer.sources.resize(layer.inputs.size(), {SIZE_MAX});
    if (const auto names = parse_names(element.attribute("output_names").value()); !names.empty())
      layer.tensor_name = names.front();
    const bool is_start = layer.type == "Parameter" || layer.type == "Const";
    if ((is_start && layer.outputs.empty()) || (layer.type == "Result" && layer.inputs.empty()))
      refuse_damage("its layer " + quote(layer.name) + " has no port");
    const auto is_body = [](const pugi::xml_node& part) { return !part.child("layers").empty(); };
    if (element.find_child(is_body).empty()) return;
    static const pugi::xpath_query constants(".//layer[@type='Const']");
    for (const pugi::xpath_node& inner : element.select_nodes(constants))
      layer.inner.push_back(settings_of(inner.node()));
  }

  void add_edge(const pugi::xml_node& edge) try {
    const Places& from = by_id_.at(edge.attribute("from-layer").value());
    const Places& to = by_id_.at(edge.attribute("to-layer").value());
    const size_t output = place_of(from.outputs, edge.attribute("from-port").value());
    const size_t input = place_of(to.inputs, edge.attribute("to-port").value());
    layers_[to.layer].sources.at(input) = {from.layer, output};
    // Version 10 gives the types of results only.
    layers_[to.layer].inputs[input].type = layers_[from.layer].outputs.at(output).type;
  } catch (const std::out_of_range&) {
    refuse_damage("one of its edges leads to a port that it lacks");
  }

  // Of a tensor's names, the one that it had in the model from which the file was made.
  std::string choose_name(const Layer& layer, int index, int version) const {
    if (!layer.tensor_name.empty()) return layer.tensor_name;
    const bool is_input = layer.type == "Parameter";
    const Layer& maker = is_input ? layer : layers_[layer.sources[0].layer];
    const size_t output = is_input ? 0 : layer.sources[0].output;
    const std::vector<std::string>& names = maker.outputs[output].names;
    for (const std::string& usual : {replace_all(layer.name, "/sink_port_0", ""), maker.name}) {
      if (has(names, usual)) return usual;
    }
    if (!names.empty()) return std::ranges::min(names);
    // OpenVINO names such a tensor after its layer in version 10, and later leaves it nameless.
    if (version > oldest_version) return fmt::format("{}_{}", is_input ? "input" : "output", index);
    return maker.outputs.size() > 1 ? fmt::format("{}.{}", maker.name, output) : maker.name;
  }

  std::vector<Layer> in_running_order() {
    std::vector<std::vector<size_t>> readers(layers_.size());
    std::vector<size_t> waits(layers_.size());
    std::set<size_t> ready;
    for (size_t index = 0; index < layers_.size(); ++index) {
      for (const Source& source : layers_[index].sources) readers[source.layer].push_back(index);
      waits[index] = layers_[index].sources.size();
      if (waits[index] == 0) ready.insert(index);
    }
    std::vector<Layer> ordered;
    ordered.reserve(layers_.size());
    std::vector<size_t> moved_to(layers_.size());
    while (!ready.empty()) {
      const size_t index = ready.extract(ready.begin()).value();
      moved_to[index] = ordered.size();
      for (Source& source : ordered.emplace_back(std::move(layers_[index])).sources)
        source.layer = moved_to[source.layer];
      std::ranges::copy_if(readers[index], std::inserter(ready, ready.end()),
                           [&](size_t reader) { return --waits[reader] == 0; });
    }
    if (ordered.size() < layers_.size()) refuse_damage("its layers form a cycle");
    return ordered;
  }

  std::vector<Layer> layers_;
  std::unordered_map<std::string_view, Places> by_id_;
};

}  // namespace

std::vector<Layer> read_layers(std::string_view xml) {
  pugi::xml_document document;
  if (const pugi::xml_parse_result parsed = document.load_buffer(xml.data(), xml.size()); !parsed) {
    refuse_damage(fmt::format("it is not well-formed XML ({} at byte {})",
                              lower(parsed.description()), parsed.offset));
  }
  const pugi::xml_node net = document.child("net");
  if (net.child("layers").empty())
    throw InputError("it is XML, but no OpenVINO model; pass one of those, or an ONNX file");
  if (const int version = net.attribute("version").as_int(); version < oldest_version) {
    throw InputError(fmt::format(
        "it is in version {} of OpenVINO's format, which OpenVINO no longer reads; convert the "
        "original model again with ovc",
        version));
  }
  std::vector<Layer> layers = LayerReader().read(net);
  if (!has(layers, "Result", &Layer::type)) refuse_damage("it has no outputs");
  return layers;
}

ElementType parse_type(std::string_view text) {
  const std::string name = lower(text);
  return parse_element_type(entry_or(onnx_type_names, name, name)).value_or(ElementType::undefined);
}

std::vector<int64_t> parse_numbers(std::string_view text) {
  if (trim(text).empty()) return {};
  return map_list(split(text, ","),
                  [](const std::string& number) { return parse_int(number).value_or(-1); });
}

}  // namespace infermeter::ir
