#include <algorithm>
#include <cmath>
#include <utility>

#include "base/lists.hpp"
#include "graph/core/editing.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/precision/int8.hpp"
#include "graph/precision/int8_placement.hpp"
#include "graph/precision/int8_sharing.hpp"

namespace infermeter {
namespace {

// Leaves room in an int32 sum for the products.
constexpr double largest_bias_level = 0x1p30;

struct Int8Writer {
  const ObservedModel& observed;
  const Int8Scheme& scheme;
  const Int8Choice& choice;
  const RangeMethod& method;
  GraphIndex graph_index{observed.model.graph};
  NameSource names{observed.model.graph};
  Placement placement = place_int8(observed, graph_index, scheme, choice.calibrated);
  Int8Weights stored{observed, names};
  std::map<std::string, Quantisation> quantisations{};
  // In the graph that is being written.
  Renaming rounded_values{};
  std::map<std::string, std::vector<std::string>> measured_values{};

  Int8Model write() {
    Int8Model result{observed.model, placement.nodes};
    NodeSet absorbed;
    for (const auto& entry : placement.absorbed) absorbed.insert(id_of(*entry.second));
    edit_graphs(result.model.graph, [&](Graph& graph) {
      const Appender out{graph, names};
      measured_values.clear();
      rounded_values.clear();
      for (Node& node : std::exchange(graph.nodes, {})) {
        if (choice.dynamic.contains(id_of(node))) {
          add_dynamic(node, out);
        } else if (placement.nodes.contains(id_of(node))) {
          add_calibrated(std::move(node), out);
        } else if (!absorbed.contains(id_of(node))) {
          add_float(std::move(node), out);
        }
      }
    });
    stored.add_to(result.model.graph);
    result.converted.merge(absorbed);
    result.converted.insert(choice.dynamic.begin(), choice.dynamic.end());
    return result;
  }

  const Quantisation& quantisation_of(const std::string& value) {
    if (!quantisations.contains(value)) {
      const Node* maker = graph_index.maker(value);
      const bool inherits = placement.results.contains(value) && keeps_scale(*maker);
      quantisations[value] =
          inherits ? quantisation_of(maker->inputs[0])
                   : choose_quantisation(observed.values.at(value), method, scheme.is_symmetric);
    }
    return quantisations.at(value);
  }

  // Quantises `source` with the range of `value`, and dequantises it again.
  void add_pair(const std::string& value, const std::string& source, const Appender& out) {
    const Quantisation& q = quantisation_of(value);
    const std::string scale = out.constant(filled(ElementType::float32, {}, q.scale), "scale");
    const ElementType type = scheme.is_symmetric ? ElementType::int8 : ElementType::uint8;
    const std::string zero = out.constant(filled(type, {}, q.zero_point), "zero_point");
    const std::string levels = out.add("QuantizeLinear", {source, scale, zero});
    rounded_values[value] =
        out.add("DequantizeLinear", {levels, scale, zero}, {}, source == value ? "" : value);
  }

  std::string rounded(const std::string& value, const Appender& out) {
    if (!rounded_values.contains(value)) add_pair(value, value, out);
    return rounded_values.at(value);
  }

  // TensorRT fuses a residual sum into a convolution only if the shortcut is quantised too.
  void add_float(Node node, const Appender& out) {
    if (!scheme.chains && node.op == "Add") {
      for (std::string& input : node.inputs) input = entry_or(rounded_values, input, input);
    }
    out.append(std::move(node));
  }

  void add_calibrated(Node node, const Appender& out) {
    const std::vector<std::string> results = placement.results_of(node);
    const auto activations = activations_of(node, observed, graph_index);
    if (is_plain_product(node.op) && graph_index.float_weight(node, 1) != nullptr)
      set_weights(node, out);
    for (std::string& input : node.inputs) {
      if (has(activations, input)) input = rounded(input, out);
    }
    std::vector<std::string> made = results;
    for (std::string& name : made) {
      if (placement.results.contains(name)) name = names.fresh(name);
    }
    node.outputs = made;
    out.append(std::move(node));
    for (size_t i = 0; i < made.size(); ++i) {
      if (made[i] != results[i]) add_pair(results[i], made[i], out);
    }
  }

  static std::string dequantised(const std::string& levels, ElementType type,
                                 const std::vector<float>& scales, size_t axis,
                                 const Appender& out) {
    const Shape shape = {std::ssize(scales)};
    const Tensor zeros = filled(type, shape, 0);
    return out.add("DequantizeLinear",
                   {levels, out.constant(make_float_tensor(shape, scales), "scale"),
                    out.constant(zeros, "zero_point")},
                   {{"axis", static_cast<int64_t>(axis)}});
  }

  // With VNNI, OpenVINO 2026.4 fuses a chain of small matrix products into one kernel, which
  // computes nonsense unless each has a bias that differs between its channels.
  void vary_bias(Node& node, int64_t channels, const Appender& out) const {
    const auto& operand = observed.facts.input(node, 0).shape;
    if (node.op != "Gemm" && (node.op != "MatMul" || !operand || operand->size() != 2)) return;
    const Tensor* own = graph_index.float_weight(node, 2);
    const std::vector<float> bias = own != nullptr ? to_floats(*own) : std::vector<float>{0};
    if (std::ranges::count(bias, bias.at(0)) < std::ssize(bias)) return;
    const double step = std::max(std::abs(bias[0]) * 0x1p-22, 1e-30);
    node.op = "Gemm";
    node.inputs.resize(2);
    node.inputs.push_back(
        out.constant(make_tensor(ElementType::float32, {channels},
                                 [&](int64_t c) { return bias[0] + (c % 2 == 0 ? step : -step); }),
                     "bias"));
  }

  void set_weights(Node& node, const Appender& out) {
    const Tensor& weights = *graph_index.float_weight(node, 1);
    const WeightAxes axes = weight_axes(node, weights.shape);
    const Tensor* bias = graph_index.float_weight(node, 2);
    if (!scheme.is_integer_only || (bias != nullptr && bias->size() != weights.shape[axes.channel]))
      bias = nullptr;
    const double input_scale = quantisation_of(node.inputs[0]).scale;
    std::vector<double> least_scales(bias != nullptr ? bias->size() : 0);
    for (int64_t c = 0; c < std::ssize(least_scales); ++c) {
      least_scales[c] = std::abs(value_at(*bias, c)) / input_scale / largest_bias_level;
    }
    // Depthwise kernels widen their operands before they multiply.
    const bool may_saturate = scheme.avoids_saturation && !is_depthwise(node, graph_index);
    auto [levels, scales] =
        stored.store({node.inputs[1], false, axes, may_saturate}, weights, least_scales);
    if (scheme.chains && !scheme.is_integer_only) vary_bias(node, std::ssize(scales), out);
    node.inputs[1] = dequantised(levels, ElementType::int8, scales, axes.channel, out);
    if (bias == nullptr) return;
    for (float& scale : scales) scale = std::max(scale * static_cast<float>(input_scale), 1e-37F);
    Tensor bias_levels = make_tensor(ElementType::int32, bias->shape, [&](int64_t c) {
      return std::nearbyint(value_at(*bias, c) / scales[c]);
    });
    node.inputs[2] = dequantised(out.constant(std::move(bias_levels), node.inputs[2]),
                                 ElementType::int32, scales, 0, out);
  }

  // Its levels, scale and zero point.
  const std::vector<std::string>& measured(const std::string& value, const Appender& out) {
    std::vector<std::string>& parts = measured_values[value];
    if (parts.empty()) {
      parts = {names.fresh("levels"), names.fresh("scale"), names.fresh("zero_point")};
      out.add_many("DynamicQuantizeLinear", {value}, {}, parts);
    }
    return parts;
  }

  // ONNX Runtime fuses this very pattern into one kernel.
  void add_dynamic(const Node& node, const Appender& out) {
    const bool is_convolution = node.op == "Conv";
    const Tensor& weights = *graph_index.float_weight(node, 1);
    // Older releases of ONNX Runtime have ConvInteger for uint8 weights only.
    const auto [levels, scales] = stored.store(
        {node.inputs[1], node.flag("transB"), is_convolution ? WeightAxes{0, 1} : WeightAxes{1, 0},
         scheme.avoids_saturation && !is_convolution, is_convolution},
        weights);
    Shape by_channel(weights.shape.size() - 1, 1);
    by_channel[0] = std::ssize(scales);
    const std::string zero_point =
        out.constant(is_convolution ? filled(ElementType::uint8, {}, 128)
                                    : filled(ElementType::int8, by_channel, 0),
                     "zero_point");

    const std::vector<std::string>& input = measured(node.inputs[0], out);
    const std::string sums = out.add(is_convolution ? "ConvInteger" : "MatMulInteger",
                                     {input[0], levels, input[2], zero_point},
                                     is_convolution ? node.attributes : Attributes{});
    if (!node.name.empty()) out.graph.nodes.back().name = node.name;
    const std::string scale =
        out.add("Mul", {input[1], out.constant(make_float_tensor(by_channel, scales), "scale")});
    const Tensor* bias = graph_index.float_weight(node, 2);
    const std::string product = out.add("Mul", {out.cast(sums, ElementType::float32), scale}, {},
                                        bias != nullptr ? "" : id_of(node));
    if (bias == nullptr) return;
    out.add("Add", {product, out.constant(make_float_tensor(by_channel, to_floats(*bias)), "bias")},
            {}, id_of(node));
  }
};

}  // namespace

Int8Model write_int8(const ObservedModel& observed, const Int8Scheme& scheme,
                     const Int8Choice& choice, const RangeMethod& method) {
  return Int8Writer{observed, scheme, choice, method}.write();
}

}  // namespace infermeter
