#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/core/editing.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/transform/simplify.hpp"

namespace infermeter {
namespace {

// y = scale * x + shift, channel by channel.
struct Affine {
  std::vector<double> scale;
  std::vector<double> shift;

  explicit Affine(int64_t channels) : scale(channels, 1), shift(channels, 0) {}
};

// A node with constant weights whose result has its channels on axis 1.
struct Layer {
  const Tensor* weights;
  size_t channel_axis;  // of the weights
  size_t result_rank;

  int64_t channels() const { return weights->shape[channel_axis]; }
};

std::optional<Layer> layer_of(const Node& node, const GraphIndex& graph_index, const Facts& facts) {
  const Tensor* weights = graph_index.float_weight(node, 1);
  if (!node.domain.empty() || weights == nullptr || weights->shape.size() < 2) return std::nullopt;
  const size_t rank = weights->shape.size();
  const auto& input = facts.input(node, 0).shape;
  if (node.op == "Conv") return Layer{weights, 0, rank};
  if (node.op == "ConvTranspose" && node.get<int64_t>("group", 1) == 1)
    return Layer{weights, 1, rank};
  if (node.op == "Gemm") return Layer{weights, node.flag("transB") ? 0U : 1U, 2};
  if (node.op == "MatMul" && rank == 2 && input && input->size() == 2) return Layer{weights, 1, 2};
  return std::nullopt;
}

// Whether broadcasting gives the constant one value for each channel, or one for all.
bool is_per_channel(const Tensor* constant, const Layer& layer) {
  if (constant == nullptr || constant->shape.size() > layer.result_rank) return false;
  if (constant->size() == 1) return true;
  const size_t from_end = layer.result_rank - 1;
  return constant->size() == layer.channels() && constant->shape.size() >= from_end &&
         constant->shape[constant->shape.size() - from_end] == layer.channels();
}

double of_channel(const Tensor& constant, int64_t channel) {
  return value_at(constant, constant.size() == 1 ? 0 : channel);
}

std::optional<Affine> normalisation_of(const Node& node, const Layer& layer,
                                       const GraphIndex& graph_index) {
  std::vector<const Tensor*> vectors;
  for (size_t operand = 1; operand <= 4; ++operand) {
    const Tensor* vector = vectors.emplace_back(graph_index.float_weight(node, operand));
    if (vector == nullptr || vector->size() != layer.channels()) return std::nullopt;
  }
  Affine affine(layer.channels());
  for (int64_t c = 0; c < layer.channels(); ++c) {
    const double variance = value_at(*vectors[3], c) + node.get("epsilon", 1e-5F);
    affine.scale[c] = value_at(*vectors[0], c) / std::sqrt(variance);
    affine.shift[c] = value_at(*vectors[1], c) - affine.scale[c] * value_at(*vectors[2], c);
  }
  return affine;
}

// What `node` does to `value`, if it is no more than that.
std::optional<Affine> affine_of(const Node& node, const std::string& value, const Layer& layer,
                                const GraphIndex& graph_index) {
  if (!node.domain.empty() || node.outputs.size() != 1) return std::nullopt;
  if (node.op == "BatchNormalization") return normalisation_of(node, layer, graph_index);
  const Tensor* constant = graph_index.float_weight(node, node.inputs.front() == value ? 1 : 0);
  if ((node.op != "Add" && node.op != "Mul") || !is_per_channel(constant, layer))
    return std::nullopt;
  Affine affine(layer.channels());
  for (int64_t c = 0; c < layer.channels(); ++c) {
    (node.op == "Add" ? affine.shift : affine.scale)[c] = of_channel(*constant, c);
  }
  return affine;
}

// The node's own bias and factors.
std::optional<Affine> own_affine(const Node& node, const Layer& layer,
                                 const GraphIndex& graph_index) {
  Affine affine(layer.channels());
  std::ranges::fill(affine.scale, node.get("alpha", 1.0F));
  if (!node.has_input(2)) return affine;
  const Tensor* bias = graph_index.float_weight(node, 2);
  if (!is_per_channel(bias, {layer.weights, layer.channel_axis, 2})) return std::nullopt;
  for (int64_t c = 0; c < layer.channels(); ++c) {
    affine.shift[c] = node.get("beta", 1.0F) * of_channel(*bias, c);
  }
  return affine;
}

bool all_are(const std::vector<double>& list, double value) {
  return std::ranges::count(list, value) == std::ssize(list);
}

void apply(const Affine& affine, const Layer& layer, Node& node, const Appender& out) {
  const Shape& shape = layer.weights->shape;

  if (!all_are(affine.scale, 1) && !is_hollow(*layer.weights)) {
    std::vector<float> weights = to_floats(*layer.weights);
    const int64_t run = element_count(std::span(shape).subspan(layer.channel_axis + 1));
    for (int64_t first = 0; first < std::ssize(weights); first += run) {
      const double scale = affine.scale[first / run % layer.channels()];
      for (float& weight : std::span(weights).subspan(first, run))
        weight = static_cast<float>(weight * scale);
    }
    node.inputs[1] = out.constant(make_float_tensor(shape, weights), node.inputs[1]);
  }
  node.attributes.erase("alpha");
  node.attributes.erase("beta");
  if (!node.has_input(2) && all_are(affine.shift, 0)) return;
  if (node.op == "MatMul") node.op = "Gemm";
  node.inputs.resize(2);
  node.inputs.push_back(out.constant(make_tensor(ElementType::float32, {layer.channels()},
                                                 [&](int64_t c) { return affine.shift[c]; }),
                                     "bias"));
}

// Takes in the nodes that follow, for as long as they are affine, and adds them to `folded`.
void fold_followers(Node& node, const GraphIndex& graph_index, const Facts& facts,
                    const Appender& out, const std::unordered_set<std::string>& own_nodes,
                    std::unordered_set<std::string>& folded) {
  const auto layer = layer_of(node, graph_index, facts);
  auto total = layer ? own_affine(node, *layer, graph_index) : std::nullopt;
  if (!total) return;
  // Scaling would give this layer a copy of its own.
  const bool is_shared = graph_index.readers(node.inputs[1]).size() > 1;
  const auto scales = [](const Affine& affine) { return !all_are(affine.scale, 1); };
  while (const Node* next = graph_index.only_reader(node.outputs.at(0))) {
    const auto step = affine_of(*next, node.outputs[0], *layer, graph_index);
    const auto is_finite = [](double x) { return std::isfinite(x); };

    // The reader may lie in a subgraph.
    if (!step || (is_shared && scales(*step)) || !std::ranges::all_of(step->scale, is_finite) ||
        !std::ranges::all_of(step->shift, is_finite) || !own_nodes.contains(id_of(*next))) {
      break;
    }
    for (int64_t c = 0; c < layer->channels(); ++c) {
      total->scale[c] *= step->scale[c];
      total->shift[c] = total->shift[c] * step->scale[c] + step->shift[c];
    }
    node.outputs[0] = *folded.insert(id_of(*next)).first;
  }
  apply(*total, *layer, node, out);
}

}  // namespace

Model fold_into_weights(Model model, const Facts& facts) {
  const Graph original = model.graph;
  const GraphIndex graph_index(original);
  NameSource names(original);
  edit_graphs(model.graph, [&](Graph& graph) {
    std::unordered_set<std::string> folded;
    std::unordered_set<std::string> own_nodes;
    for (const Node& node : graph.nodes) own_nodes.insert(id_of(node));
    std::vector<Node> nodes;
    for (Node node : graph.nodes) {
      if (folded.contains(id_of(node))) continue;
      fold_followers(node, graph_index, facts, {graph, names}, own_nodes, folded);
      nodes.push_back(std::move(node));
    }
    graph.nodes = std::move(nodes);
  });
  prune(model.graph);
  return model;
}

}  // namespace infermeter
