#include "graph/core/cost.hpp"

#include <algorithm>
#include <stdexcept>

#include "graph/core/einsum.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

// Its methods throw std::out_of_range for whatever is not known.
struct Sizes {
  const Node& node;
  const Facts& facts;

  static const Shape& known(const Fact& fact) {
    if (!fact.has_known_shape()) throw std::out_of_range("unknown shape");
    return *fact.shape;
  }
  const Shape& shape(size_t input) const { return known(facts.input(node, input)); }
  double in(size_t input) const { return static_cast<double>(element_count(shape(input))); }
  double out() const {
    return static_cast<double>(element_count(known(facts[node.outputs.at(0)])));
  }
  double dim(size_t input, int64_t axis) const {
    const Shape& sizes = shape(input);
    return static_cast<double>(sizes.at(axis < 0 ? axis + rank_of(sizes) : axis));
  }
  // The elements under one index of the first axis.
  double row(size_t input) const { return in(input) / std::max(dim(input, 0), 1.0); }
};

using Rule = double (*)(const Sizes&);

double einsum_flops(const Sizes& s) {
  if (s.node.inputs.size() == 1) return s.in(0);
  const auto steps = einsum_steps(s.node, s.facts);
  if (!steps) throw std::out_of_range("unknown shape");
  double flops = 0;
  for (const EinsumStep& step : *steps) flops += step.flops();
  return flops;
}

// Both products, for queries and keys laid out as batch, heads, length, width or without the heads.
double attention_flops(const Sizes& s) {
  if (!s.node.domain.empty()) throw std::out_of_range("another operator of the same name");
  const double past = s.node.has_input(4) ? s.dim(4, -2) : 0;
  return 2 * (s.in(0) + s.out()) * (s.dim(1, -2) + past);
}

// ONNX Runtime's own attention, whose queries are batch, length, width. `Past` is the operand with
// the keys of earlier steps.
template <size_t Past>
double fused_attention_flops(const Sizes& s) {
  const double past = s.node.has_input(Past) ? s.dim(Past, -2) : 0;
  return 4 * s.out() * (s.dim(s.node.has_input(1) ? 1 : 0, -2) + past);
}

double pool_flops(const Sizes& s) {
  return s.out() * static_cast<double>(element_count(s.node.get<Shape>("kernel_shape", {})));
}

const auto rules = by_operator<Rule>({
    {"Conv ConvInteger DeformConv FusedConv",
     [](const Sizes& s) { return 2 * s.out() * s.row(1); }},
    {"QLinearConv", [](const Sizes& s) { return 2 * s.out() * s.row(3); }},
    {"ConvTranspose", [](const Sizes& s) { return 2 * s.in(0) * s.row(1); }},
    {"MatMul MatMulBnb4 MatMulInteger MatMulNBits QLinearMatMul",
     [](const Sizes& s) { return 2 * s.out() * s.dim(0, -1); }},
    {"Gemm FusedGemm",
     [](const Sizes& s) { return 2 * s.out() * s.dim(0, s.node.flag("transA") ? 0 : 1); }},
    {"GRU LSTM RNN",
     [](const Sizes& s) { return 2 * s.dim(0, 0) * s.dim(0, 1) * (s.in(1) + s.in(2)); }},
    {"Einsum", einsum_flops},
    {"Attention", attention_flops},
    {"GroupQueryAttention", fused_attention_flops<3>},
    {"MultiHeadAttention", fused_attention_flops<6>},
    {"AveragePool LpPool MaxPool", pool_flops},
    {"ArgMax ArgMin CumSum GlobalAveragePool GlobalMaxPool ReduceL1 ReduceL2 ReduceLogSum "
     "ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare",
     [](const Sizes& s) { return s.in(0); }},
    {"BatchNormalization DequantizeLinear ImageScaler QuantizeLinear",
     [](const Sizes& s) { return 2 * s.in(0); }},
    {"DynamicQuantizeLinear GroupNormalization InstanceNormalization LayerNormalization LogSoftmax "
     "LpNormalization LRN RMSNormalization SimplifiedLayerNormalization SkipLayerNormalization "
     "SkipSimplifiedLayerNormalization Softmax",
     [](const Sizes& s) { return 5 * s.in(0); }},
    {"GatherBlockQuantized Resize Trilu Upsample", [](const Sizes& s) { return s.out(); }},
    {"Dropout", [](const Sizes& s) { return is_random(s.node) ? s.out() : 0; }},
    {"Cast Identity", [](const Sizes&) { return 0.0; }},
});

}  // namespace

std::optional<double> count_flops(const Node& node, const Facts& facts) {
  if (only_moves(node)) return 0;
  try {
    const Sizes sizes{node, facts};
    if (const Rule rule = entry_or(rules, node.op, nullptr)) return rule(sizes);
    return is_elementwise(node) ? std::optional(sizes.out()) : std::nullopt;
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

}  // namespace infermeter
