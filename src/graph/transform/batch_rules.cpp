#include "graph/transform/batch_rules.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {
namespace {

using Ints = std::vector<int64_t>;

Labels counting(size_t rank, size_t first = 0) {
  Labels labels(rank);
  std::iota(labels.begin(), labels.end(), static_cast<int>(first));
  return labels;
}

// The first `count` axes are free, and the operator works along the rest.
Labels leading(size_t count, size_t rank) {
  Labels labels = counting(count);
  labels.resize(rank, busy);
  return labels;
}

// One node, with the questions that the rules ask of it.
struct Site {
  const Node& node;
  BatchGraph& graph;

  const Shape& in(size_t index = 0) const { return graph.shape(node.inputs.at(index)); }
  const Shape& out() const { return graph.shape(node.outputs.at(0)); }
  size_t rank(size_t index = 0) const { return in(index).size(); }
  bool batched(size_t index) const {
    return node.has_input(index) && graph.is_batched(node.inputs[index]);
  }

  size_t axis(int64_t otherwise) const {
    return normalise_axis(node.get("axis", otherwise), rank());
  }

  Ints list(const std::string& attribute, size_t operand) const {
    const auto values = graph.facts().ints(node, attribute, operand);
    if (!values) throw UnsupportedError("its " + attribute + " are not constant");
    return *values;
  }
  // Replaces such a list, as an operand from opset `since` on.
  void set_list(Node& target, const std::string& attribute, size_t operand, int64_t since,
                const Ints& values) const {
    if (graph.opset() < since) {
      target.attributes[attribute] = values;
      return;
    }
    target.inputs.resize(std::max(target.inputs.size(), operand + 1));
    target.inputs[operand] = graph.ints(values);
  }
  std::function<void(Node&)> shift_axis(size_t axis) const {
    return [axis](Node& target) { target.attributes["axis"] = static_cast<int64_t>(axis) + 1; };
  }
  // The first `operands` operands and all results have the same labels.
  BatchRule alike(const Labels& labels, size_t operands = 1) const {
    return {.inputs = {operands, labels}, .outputs = {node.outputs.size(), labels}};
  }
  Labels all_but(size_t axis) const {
    Labels labels = counting(rank());
    labels[axis] = busy;
    return labels;
  }
  // The axes whose size the operator leaves as it is.
  Labels unchanged() const {
    Labels labels = counting(rank());
    for (size_t axis = 0; axis < rank(); ++axis)
      labels[axis] = in()[axis] == out().at(axis) ? labels[axis] : busy;
    return labels;
  }
};

using Maker = BatchRule (*)(const Site&);

Ints shifted(Ints axes, size_t rank) {
  for (int64_t& axis : axes) axis = static_cast<int64_t>(normalise_axis(axis, rank)) + 1;
  return axes;
}

BatchRule elementwise(const Site& s) {
  const size_t rank = s.out().size();
  BatchRule rule = s.alike(counting(rank), 0);
  for (size_t i = 0; i < s.node.inputs.size(); ++i) {
    const bool data = s.node.has_input(i) && s.rank(i) <= rank &&
                      (i == 0 || (s.node.op != "Clip" && s.node.op != "Dropout"));
    rule.inputs.push_back(data ? std::optional(counting(s.rank(i), rank - s.rank(i)))
                               : std::nullopt);
  }
  rule.broadcasts = true;
  rule.lift = [](Node&) {};
  return rule;
}

BatchRule expand(const Site& s) {
  BatchRule rule = elementwise(s);
  rule.inputs.resize(1);
  // A size of 1 in the target leaves that axis as the operand has it.
  rule.patch = [s](Node& node, size_t axis) {
    Shape sizes = s.out();
    sizes[axis + sizes.size() - s.rank()] = 1;
    node.inputs[1] = s.graph.ints(sizes);
  };
  rule.lift = [s](Node& node) { node.inputs[1] = s.graph.ints(s.out()); };
  return rule;
}

BatchRule quantise(const Site& s) {
  const bool per_axis = element_count(s.in(1)) > 1;
  BatchRule rule = s.alike(per_axis ? s.all_but(s.axis(1)) : counting(s.rank()));
  if (!per_axis) rule.lift = [](Node&) {};
  return rule;
}

// `Leading` operands hold samples along their first axis, as do all the results.
template <size_t Leading>
BatchRule first_axis(const Site& s) {
  const auto labels = [&](const std::string& name) {
    return leading(1, name.empty() ? 0 : s.graph.shape(name).size());
  };
  BatchRule rule;
  for (size_t i = 0; i < Leading; ++i) rule.inputs.emplace_back(labels(s.node.inputs.at(i)));
  for (const std::string& name : s.node.outputs) rule.outputs.push_back(labels(name));
  return rule;
}

BatchRule assumed(const Site& s) {
  BatchRule rule = first_axis<0>(s);
  for (size_t i = 0; i < s.node.inputs.size(); ++i) {
    auto& labels = rule.inputs.emplace_back();
    if (s.batched(i) && s.rank(i) > 0) labels = leading(1, s.rank(i));
  }
  rule.assumed = true;
  return rule;
}

template <int64_t DefaultAxis>
BatchRule along_axis(const Site& s) {
  const size_t axis = s.axis(DefaultAxis);
  const bool joins = s.node.op == "Concat";
  BatchRule rule = s.alike(s.all_but(axis), joins ? s.node.inputs.size() : 1);
  rule.lift = s.shift_axis(axis);
  return rule;
}

template <int64_t DefaultAxis>
BatchRule from_axis_on(const Site& s) {
  const size_t axis = s.axis(DefaultAxis);
  BatchRule rule = s.alike(leading(axis, s.rank()));
  rule.lift = s.shift_axis(axis);
  return rule;
}

BatchRule softmax(const Site& s) {
  return s.graph.opset() < 13 ? from_axis_on<1>(s) : along_axis<-1>(s);
}

BatchRule reduce_over(const Site& s, const Ints& axes) {
  Labels labels = counting(s.rank());
  for (const int64_t axis : axes) labels[normalise_axis(axis, s.rank())] = busy;
  BatchRule rule = s.alike(labels);
  if (s.node.get<int64_t>("keepdims", 1) == 0) std::erase(rule.outputs.at(0), busy);
  return rule;
}

BatchRule reduce(const Site& s) {
  Ints axes = s.list("axes", 1);
  if (axes.empty() && s.node.flag("noop_with_empty_axes")) return s.alike(counting(s.rank()));
  if (axes.empty()) axes = int_range(0, rank_of(s.in()));
  BatchRule rule = reduce_over(s, axes);
  if (axes.empty()) return rule;
  rule.lift = [s, axes](Node& node) {
    s.set_list(node, "axes", 1, s.node.op == "ReduceSum" ? 13 : 18, shifted(axes, s.rank()));
  };
  return rule;
}

BatchRule arg_reduce(const Site& s) {
  BatchRule rule = reduce_over(s, {s.node.get<int64_t>("axis", 0)});
  rule.lift = s.shift_axis(s.axis(0));
  return rule;
}

BatchRule cumulative(const Site& s) {
  return s.alike(s.all_but(normalise_axis(s.list("axis", 1).at(0), s.rank())));
}

BatchRule transpose(const Site& s) {
  Ints order(s.rank());
  std::iota(order.rbegin(), order.rend(), 0);
  order = s.node.get("perm", order);
  return {.inputs = {counting(s.rank())},
          .outputs = {Labels(order.begin(), order.end())},
          .lift = [order = shifted(order, s.rank())](Node& node) mutable {
            order.insert(order.begin(), 0);
            node.attributes["perm"] = order;
          }};
}

BatchRule slice(const Site& s) {
  Ints axes = s.list("axes", 3);
  const Ints steps = s.list("steps", 4);
  if (axes.empty()) axes = int_range(0, std::ssize(s.list("starts", 1)));
  Labels labels = s.unchanged();
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i] != 1) labels[normalise_axis(axes.at(i), s.rank())] = busy;
  }
  BatchRule rule = s.alike(labels);
  // A slice such as 0:1 takes the whole of the old batch, and must take the whole of the new.
  rule.patch = [s, axes](Node& node, size_t axis) {
    for (size_t i = 0; i < axes.size(); ++i) {
      if (normalise_axis(axes[i], s.rank()) != axis) continue;
      Ints starts = s.list("starts", 1);
      Ints ends = s.list("ends", 2);
      starts.at(i) = 0;
      ends.at(i) = std::numeric_limits<int64_t>::max();
      s.set_list(node, "starts", 1, 10, starts);
      s.set_list(node, "ends", 2, 10, ends);
      s.set_list(node, "axes", 3, 10, axes);
      if (s.node.has_input(4)) s.set_list(node, "steps", 4, 10, s.list("steps", 4));
    }
  };
  // The lists must all be of one integer type.
  if (s.graph.facts().input(s.node, 1).type != ElementType::int32) {
    rule.lift = [s, axes](Node& node) { s.set_list(node, "axes", 3, 10, shifted(axes, s.rank())); };
  }
  return rule;
}

BatchRule pad(const Site& s) {
  const Ints pads = s.list("pads", 1);
  Labels labels = s.unchanged();
  if (pads.size() != 2 * s.rank()) return s.alike(labels);
  for (size_t axis = 0; axis < s.rank(); ++axis)
    labels[axis] = pads[axis] == 0 ? labels[axis] : busy;
  BatchRule rule = s.alike(labels);
  if (s.node.has_input(3)) return rule;
  rule.lift = [s, pads = pads](Node& node) mutable {
    pads.insert(pads.begin() + std::ssize(pads) / 2, 0);
    pads.insert(pads.begin(), 0);
    s.set_list(node, "pads", 1, 11, pads);
  };
  return rule;
}

BatchRule tile(const Site& s) {
  BatchRule rule = s.alike(s.unchanged());
  rule.lift = [s, repeats = s.list("repeats", 1)](Node& node) mutable {
    repeats.insert(repeats.begin(), 1);
    node.inputs[1] = s.graph.ints(repeats);
  };
  return rule;
}

BatchRule resize(const Site& s) {
  BatchRule rule = s.alike(s.unchanged());
  rule.patch = [s](Node& node, size_t axis) {
    if (!s.node.has_input(3) || element_count(s.in(3)) == 0) return;
    const auto axes = s.node.get<Ints>("axes", {});
    const auto is_batch = [&](int64_t each) { return normalise_axis(each, s.rank()) == axis; };
    if (!axes.empty() && std::ranges::none_of(axes, is_batch)) return;
    node.attributes.erase("axes");
    node.inputs[3] = s.graph.sizes_operand(s.out(), axis);
  };
  return rule;
}

BatchRule gather(const Site& s) {
  const size_t axis = s.axis(0);
  const Labels table = s.all_but(axis);
  const Labels indices = counting(s.rank(1), s.rank());
  Labels result = table;
  const auto place = result.erase(result.begin() + static_cast<ptrdiff_t>(axis));
  result.insert(place, indices.begin(), indices.end());
  if (s.batched(0)) return {.inputs = {table}, .outputs = {result}, .lift = s.shift_axis(axis)};
  BatchRule rule{.inputs = {std::nullopt, indices}, .outputs = {result}};
  if (axis == 0) rule.lift = [](Node&) {};
  return rule;
}

// GatherElements and ScatterElements, whose operands all have the same rank.
BatchRule by_elements(const Site& s) {
  BatchRule rule = along_axis<0>(s);
  rule.inputs.resize(s.node.inputs.size(), rule.inputs.front());
  return rule;
}

// GatherND and ScatterND. The indices address the leading axes, so the batch can go last.
BatchRule by_index_tuples(const Site& s) {
  if (s.node.flag("batch_dims")) return first_axis<2>(s);
  const auto depth = static_cast<size_t>(s.in(1).at(s.rank(1) - 1));
  const auto after = [&](size_t addressed) {
    Labels labels(addressed, busy);
    for (size_t axis = depth; axis < s.rank(); ++axis) labels.push_back(static_cast<int>(axis));
    return labels;
  };
  BatchRule rule{.inputs = {after(depth)},
                 .outputs = {after(s.rank(1) - 1)},
                 .lift = [](Node&) {},
                 .lifts_at_end = true};
  if (s.node.op == "ScatterND") {
    rule.inputs = {after(depth), std::nullopt, after(s.rank(1) - 1)};
    rule.outputs = {after(depth)};
  }
  return rule;
}

template <size_t Right>
BatchRule matrix_product(const Site& s) {
  const size_t stack = std::max<size_t>({s.rank(0), s.rank(Right), 2}) - 2;
  const int rows = static_cast<int>(stack);
  const int columns = rows + 1;
  const auto labels = [&](size_t rank, int second_last, int last) {
    if (rank < 2) return Labels(rank, busy);
    Labels made = counting(rank - 2, stack + 2 - rank);
    made.insert(made.end(), {second_last, last});
    return made;
  };
  BatchRule rule{
      .inputs = {Right + 1, std::nullopt}, .outputs = {counting(stack)}, .broadcasts = true};
  rule.inputs[0] = labels(s.rank(0), rows, busy);
  rule.inputs[Right] = labels(s.rank(Right), busy, columns);
  if (s.rank(0) > 1) rule.outputs[0].push_back(rows);
  if (s.rank(Right) > 1) rule.outputs[0].push_back(columns);
  if ((s.rank(0) > 1 && s.rank(Right) > 1) || (!s.batched(Right) && s.rank(Right) <= 2))
    rule.lift = [](Node&) {};
  return rule;
}

BatchRule gemm(const Site& s) {
  BatchRule rule{.inputs = {s.node.flag("transA") ? Labels{busy, 0} : Labels{0, busy},
                            s.node.flag("transB") ? Labels{1, busy} : Labels{busy, 1}},
                 .outputs = {{0, 1}},
                 .broadcasts = true};
  if (s.node.has_input(2) && s.rank(2) <= 2)
    rule.inputs.emplace_back(counting(s.rank(2), 2 - s.rank(2)));
  return rule;
}

BatchRule einsum(const Site& s) {
  const std::string equation = replace_all(s.node.get<std::string>("equation", ""), " ", "");
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos) return assumed(s);
  // Letters are their own labels. The axes under an ellipsis count down from a number above them.
  const auto labels = [](const std::string& term, size_t rank) {
    const size_t dots = term.find("...");
    Labels made(term.begin(), term.end());
    if (dots == std::string::npos) return made;
    const size_t hidden = rank + 3 - std::min(term.size(), rank + 3);
    const Labels fill = counting(hidden, 1000 - hidden);
    const auto start = made.begin() + static_cast<ptrdiff_t>(dots);
    made.insert(made.erase(start, start + 3), fill.begin(), fill.end());
    return made;
  };
  BatchRule rule{.outputs = {labels(equation.substr(arrow + 2), s.out().size())}};
  for (const std::string& term : split(equation.substr(0, arrow), ",")) {
    rule.inputs.emplace_back(labels(term, s.rank(rule.inputs.size())));
  }
  return rule;
}

BatchRule recurrent(const Site& s) {
  const bool batch_first = s.node.flag("layout");
  const Labels state = batch_first ? Labels{0, busy, busy} : Labels{busy, 0, busy};
  const Labels sequence = batch_first ? Labels{0, busy, busy, busy} : Labels{busy, busy, 0, busy};
  return {.inputs = {state, std::nullopt, std::nullopt, std::nullopt, Labels{0}, state, state},
          .outputs = {sequence, state, state}};
}

BatchRule one_hot(const Site& s) {
  BatchRule rule = s.alike(counting(s.rank()));
  const size_t axis = normalise_axis(s.node.get<int64_t>("axis", -1), s.rank() + 1);
  rule.outputs[0].insert(rule.outputs[0].begin() + static_cast<ptrdiff_t>(axis), busy);
  rule.lift = s.shift_axis(axis);
  return rule;
}

BatchRule per_matrix(const Site& s) {
  BatchRule rule = s.alike(leading(std::max<size_t>(s.rank(), 2) - 2, s.rank()));
  rule.lift = [](Node&) {};
  return rule;
}

const auto makers = by_operator<Maker>({
    {"AveragePool BatchNormalization Conv ConvInteger ConvTranspose Crop DepthToSpace FusedConv "
     "GlobalAveragePool GlobalLpPool GlobalMaxPool GroupNormalization ImageScaler "
     "InstanceNormalization LpPool LRN MaxPool QLinearAveragePool QLinearConv "
     "QLinearGlobalAveragePool SpaceToDepth STFT",
     first_axis<1>},
    {"GridSample", first_axis<2>},
    {"Concat Split", along_axis<0>},
    {"LpNormalization TopK", along_axis<-1>},
    {"LayerNormalization RMSNormalization SimplifiedLayerNormalization", from_axis_on<-1>},
    {"Hardmax LogSoftmax Softmax", softmax},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare",
     reduce},
    {"ArgMax ArgMin", arg_reduce},
    {"CumSum", cumulative},
    {"DequantizeLinear QuantizeLinear", quantise},
    {"Expand", expand},
    {"Transpose", transpose},
    {"Slice", slice},
    {"Pad", pad},
    {"Tile", tile},
    {"Resize Upsample", resize},
    {"Gather", gather},
    {"GatherElements Scatter ScatterElements", by_elements},
    {"GatherND ScatterND", by_index_tuples},
    {"MatMul MatMulInteger", matrix_product<1>},
    {"QLinearMatMul", matrix_product<3>},
    {"Gemm", gemm},
    {"Einsum", einsum},
    {"GRU LSTM RNN", recurrent},
    {"OneHot", one_hot},
    {"Trilu", per_matrix},
    // These look at all of their input at once, or hold graphs of their own.
    {"DynamicQuantizeLinear If Loop MeanVarianceNormalization Scan",
     [](const Site&) { return BatchRule{}; }},
});

}  // namespace

BatchRule batch_rule(const Node& node, BatchGraph& graph) {
  const Site site{node, graph};
  if (is_elementwise(node)) return elementwise(site);
  return entry_or(makers, node.op, assumed)(site);
}

}  // namespace infermeter
