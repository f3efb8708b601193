#include "sources/openvino/translation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/core/foreign_graph.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter::ir {
namespace {

// The first in which QuantizeLinear takes every type, and Gelu exists.
constexpr int64_t translated_opset = 21;

// The file records an open size as no more than open, so it is taken from an operand that is open
// there too. So is a first size that they share, which is the batch.
StatedOutput recorded_output(const Layer& layer, const LayerPort& port) {
  StatedOutput stated{port.type, Values{}};
  for (size_t axis = 0; axis < port.shape.size(); ++axis) {
    const auto like = std::ranges::find_if(layer.inputs, [&](const LayerPort& operand) {
      const bool is_aligned =
          axis == 0 ? !operand.shape.empty() : operand.shape.size() == port.shape.size();
      return is_aligned && operand.shape[axis] == port.shape[axis];
    });
    const bool follows = like != layer.inputs.end() &&
                         (port.shape[axis] < 0 || (axis == 0 && like == layer.inputs.begin()));
    stated.sizes->push_back(follows ? operand_size(like - layer.inputs.begin(), axis)
                                    : std::to_string(port.shape[axis]));
  }
  return stated;
}

class Translator {
 public:
  explicit Translator(const std::optional<Blob>& weights) : weights_(weights) {}

  Model run(const std::vector<Layer>& layers) {
    for (const Layer& layer : layers) {
      const auto name_node = [&](const std::string& op) {
        return fmt::format("{}/{}#{}", layer.name, op, ++names_made_);
      };
      const auto name_value = [&](const std::string& /*hint*/) {
        return fmt::format("{}#{}", layer.name, ++names_made_);
      };
      const Values operands = map_list(
          layer.sources, [&](const Source& from) { return results_[from.layer][from.output]; });
      results_.push_back(add({layer,
                              operands,
                              {graph_, {name_node, name_value}},
                              dequantised_,
                              weights_.has_value()}));
    }
    remove_unused(graph_);
    Model model{.ir_version = 0, .opsets = {{"", translated_opset}}, .graph = std::move(graph_)};
    for (const Node& node : model.graph.nodes) model.opsets.emplace(node.domain, 1);
    return model;
  }

 private:
  Values add(const LayerCall& call) {
    const Layer& layer = call.layer;
    if (layer.type == "Parameter") return Values(layer.outputs.size(), add_input(layer));
    if (layer.type == "Const")
      return Values(layer.outputs.size(), call.out.constant(read_constant(layer.settings)));
    if (layer.type == "Result") {
      add_output(call);
      return Values(layer.outputs.size(), layer.tensor_name);
    }
    const size_t first = graph_.nodes.size();
    Values results = apply_rule(call);
    if (results.size() != layer.outputs.size() || results.empty()) {
      graph_.nodes.resize(first);
      results = keep_untranslated(call);
    }
    if (graph_.nodes.size() > first) graph_.nodes.back().name = layer.name;
    return results;
  }

  static Values apply_rule(const LayerCall& call) try {
    return layer_rules().at(call.layer.type)(call);
  } catch (const NoTranslation&) {
    return {};
  } catch (const std::out_of_range&) {
    return {};
  }

  Values keep_untranslated(const LayerCall& call) {
    const Layer& layer = call.layer;
    Values operands = call.operands;
    for (const Settings& inner : layer.inner)
      operands.push_back(call.out.constant(read_constant(inner)));
    // Under its bare name, a form that its rule declined would pass for ONNX's operator.
    const bool has_rule = layer_rules().contains(layer.type);
    Values results =
        call.finish(has_rule ? layer.type + "-" + layer.version : layer.type, operands);
    Node& node = graph_.nodes.back();
    node.domain = openvino_domain;
    state_outputs(node, map_list(layer.outputs, [&](const LayerPort& port) {
                    return recorded_output(layer, port);
                  }));
    return results;
  }

  std::string add_input(const Layer& layer) {
    if (has(graph_.inputs, layer.tensor_name, &ValueInfo::name))
      throw InputError("two of its inputs are named " + quote(layer.tensor_name) + "; rename one");
    const LayerPort& port = layer.outputs[0];
    const bool has_rank = entry_or(layer.settings, "shape", "") != "...";
    graph_.inputs.push_back(has_rank ? declare(layer.tensor_name, port.type, port.shape)
                                     : ValueInfo{layer.tensor_name, port.type});
    return layer.tensor_name;
  }

  void add_output(const LayerCall& call) {
    const std::string& name = call.layer.tensor_name;
    if (has(graph_.outputs, name, &ValueInfo::name)) return;
    const LayerPort& port = call.layer.inputs[0];
    // The file records a scalar and a tensor of open rank alike.
    graph_.outputs.push_back(port.shape.empty() ? ValueInfo{name, port.type}
                                                : declare(name, port.type, port.shape));
    if (!has(graph_.inputs, name, &ValueInfo::name))
      call.out.add("Identity", {call.operands[0]}, {}, name);
  }

  Tensor read_constant(const Settings& settings) const {
    Tensor tensor{parse_type(entry_or(settings, "element_type", "")),
                  parse_numbers(entry_or(settings, "shape", ""))};
    const auto field = [&](const char* key) {
      return parse_int(entry_or(settings, key, "")).value_or(-1);
    };
    const int64_t offset = field("offset");
    const int64_t size = field("size");
    if (offset < 0 || size < 0 || !is_known(tensor.shape) || tensor.shape.size() > max_rank)
      throw InputError("one of its constants has no valid place or shape; save it again");
    // Strings and single bits are kept as their bytes.
    if (traits(tensor.type).bits == 0) tensor = {ElementType::uint8, {size}};
    const int64_t needed = byte_size(tensor.type, tensor.shape);
    if (size < needed) throw InputError("one of its constants is too short; save it again");
    if (!weights_) return hollow_tensor(tensor.type, tensor.shape);
    if (std::cmp_greater(offset, weights_->size()) ||
        std::cmp_greater(size, weights_->size() - offset)) {
      throw InputError(fmt::format(
          "the .bin beside it has only {}, so it is cut short, a Git LFS pointer or another "
          "model's; get it again",
          format_bytes(static_cast<double>(weights_->size()))));
    }
    tensor.bytes = weights_->slice(offset, needed);
    return tensor;
  }

  const std::optional<Blob>& weights_;
  Graph graph_;
  std::vector<Values> results_;  // by layer
  std::map<std::string, size_t> dequantised_;
  int64_t names_made_ = 0;
};

}  // namespace

Model translate(const std::vector<Layer>& layers, const std::optional<Blob>& weights) {
  return Translator(weights).run(layers);
}

std::string LayerCall::text(const std::string& setting) const {
  return lower(entry_or(layer.settings, setting, ""));
}

std::vector<int64_t> LayerCall::numbers(const std::string& setting) const {
  return parse_numbers(text(setting));
}

const Tensor* LayerCall::constant(size_t operand) const {
  const auto found = out.graph.weights.find(operands.at(operand));
  const bool is_there =
      has_weights && found != out.graph.weights.end() && is_numeric(found->second.type);
  return is_there ? &found->second : nullptr;
}

std::vector<int64_t> LayerCall::list(size_t operand) const {
  const Tensor* values = constant(operand);
  if (values == nullptr) throw NoTranslation();
  return to_ints(*values);
}

std::string LayerCall::as_int64_list(size_t operand) const {
  // Without the weights, a list that is computed from them would be wrong too.
  if (constant(operand) != nullptr || !has_weights) return out.ints(list(operand));
  const LayerPort& port = layer.inputs.at(operand);
  std::string value = operands[operand];
  if (port.type != ElementType::int64) value = out.cast(value, ElementType::int64);
  return port.shape.empty() ? out.add("Unsqueeze", {value, out.ints({0})}) : value;
}

Values LayerCall::finish(const std::string& op, Values inputs, Attributes attributes) const {
  Values results = map_list(layer.outputs, [&](const LayerPort&) { return out.fresh(""); });
  out.add_many(op, std::move(inputs), std::move(attributes), results);
  return results;
}

}  // namespace infermeter::ir
