#include <algorithm>
#include <cmath>
#include <vector>

#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/precision/int8.hpp"
#include "graph/precision/int8_placement.hpp"

namespace infermeter {
namespace {

bool is_matrix_product(const Node& node) { return node.op == "MatMul" || node.op == "Gemm"; }

bool is_finite(const Tensor& tensor) {
  return is_hollow(tensor) ||
         std::ranges::all_of(to_floats(tensor), [](float value) { return std::isfinite(value); });
}

// Why no scheme can take the node; empty when one may.
std::string obstacle(const Node& node, const ObservedModel& observed,
                     const GraphIndex& graph_index) {
  const bool is_convolution = product_kind(node.op) == ProductKind::convolution;
  if (is_recurrent(node.op)) {
    return "int8 takes a recurrent layer only as dynamic products, if it is plain and large enough "
           "to gain";
  }
  if (!node.domain.empty() || !(is_convolution || is_matrix_product(node))) {
    return "its operator has no int8 form here";
  }
  const Tensor* weights = graph_index.float_weight(node, 1);
  if (activations_of(node, observed, graph_index).size() != (weights != nullptr ? 1 : 2) ||
      (weights == nullptr ? is_convolution : weights->shape.size() < 2 || weights->size() == 0)) {
    return "it does not multiply an activation by constant weights";
  }
  if (weights != nullptr && !is_convolution && weights->shape.size() > 2)
    return "its weights are a stack of matrices";
  if (weights != nullptr && !is_finite(*weights)) return "its weights are not all finite";
  const Tensor* bias = graph_index.float_weight(node, 2);
  if (node.has_input(2) &&
      (weights == nullptr || bias == nullptr || bias->shape.size() != 1 || !is_finite(*bias))) {
    return "its bias is not one constant for each channel";
  }
  return "";
}

bool can_be_calibrated(const Node& node, const ObservedModel& observed,
                       const GraphIndex& graph_index) {
  const auto is_ranged = [&](const std::string& value) { return has_range(observed, value); };
  return is_ranged(id_of(node)) &&
         std::ranges::all_of(activations_of(node, observed, graph_index), is_ranged);
}

bool can_be_dynamic(const Node& node, const GraphIndex& graph_index) {
  const Tensor* weights = graph_index.float_weight(node, 1);
  if (node.op == "Conv") return true;
  return is_matrix_product(node) && !node.flag("transA") && weights != nullptr &&
         weights->shape.size() == 2;
}

bool is_mostly_matrix_products(const ObservedModel& observed) {
  NodeSet products;
  NodeSet convolutions;
  for_each_node(observed.model.graph, [&](const Node& node) {
    if (is_plain_product(node.op))
      (node.op.starts_with("Conv") ? convolutions : products).insert(id_of(node));
  });
  return observed.flops_share(products) > observed.flops_share(convolutions);
}

}  // namespace

std::string Int8Scheme::describe(bool has_static, bool has_dynamic) const {
  std::vector<std::string> kinds;
  if (has_static) kinds.emplace_back("static Q/DQ");
  if (has_dynamic) kinds.emplace_back("dynamic");
  return join(kinds, " and ") + (is_symmetric ? ", symmetric int8" : ", uint8") +
         " activations, per-channel int8 weights" +
         (avoids_saturation ? " that cannot saturate" : "");
}

Int8Scheme int8_scheme_for(Int8Kernels kernels, std::string_view device,
                           std::string_view instruction_set) {
  if (device != "cpu" || kernels == Int8Kernels::products) return {.is_symmetric = true};
  return {.chains = true,
          .is_integer_only = kernels == Int8Kernels::integer_only,
          .avoids_saturation = instruction_set == "avx2",
          .allows_dynamic = kernels == Int8Kernels::integer_only};
}

Int8Choice Int8Choice::only(const NodeSet& nodes) const {
  Int8Choice part = *this;
  for (NodeSet* set : {&part.calibrated, &part.dynamic}) {
    std::erase_if(*set, [&](const std::string& id) { return !nodes.contains(id); });
  }
  return part;
}

NodeSet Int8Choice::nodes() const {
  NodeSet all = calibrated;
  all.insert(dynamic.begin(), dynamic.end());
  return all;
}

Int8Choice choose_int8(const ObservedModel& observed, const Int8Scheme& scheme,
                       std::string_view kind, bool strict) {
  const GraphIndex graph_index(observed.model.graph);
  const bool prefers_dynamic = kind == "dynamic" || is_mostly_matrix_products(observed);
  Int8Choice choice{.kept = observed.pinned};
  for_each_node(observed.model.graph, [&](const Node& node) {
    const std::string& id = id_of(node);
    if (!is_plain_product(node.op) || !observed.is_float(node.inputs.at(0)) ||
        observed.pinned.contains(id))
      return;
    if (std::string why = obstacle(node, observed, graph_index); !why.empty()) {
      choice.kept[id] = std::move(why);
      return;
    }
    const bool is_dynamic =
        scheme.allows_dynamic && kind != "static" && can_be_dynamic(node, graph_index);
    const bool is_calibrated = kind != "dynamic" && can_be_calibrated(node, observed, graph_index);
    const bool has_weights = graph_index.float_weight(node, 1) != nullptr;
    if (!strict && scheme.chains && node.op == "ConvTranspose") {
      choice.kept[id] = "the runtime has no fast int8 kernel for it";
    } else if (!strict && !has_weights && scheme.allows_dynamic && kind != "static" &&
               prefers_dynamic) {
      choice.kept[id] = "it has no weights to quantise";
    } else if (is_dynamic && (!is_calibrated || (is_matrix_product(node) && prefers_dynamic))) {
      choice.dynamic.insert(id);
    } else if (is_calibrated) {
      choice.calibrated.insert(id);
    } else {
      choice.kept[id] = kind == "dynamic"
                            ? "it has no dynamic int8 form"
                            : "it lies in a subgraph or meets infinite values, so it has no range";
    }
  });
  return choice;
}

}  // namespace infermeter
