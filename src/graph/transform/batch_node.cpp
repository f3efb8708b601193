#include "graph/transform/batch_node.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "graph/core/fold.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/transform/batch_rules.hpp"

namespace infermeter {
namespace {

// One way to take the batch through a node.
struct Route {
  std::vector<std::optional<Layout>> inputs;  // nothing for an operand that stays as it is
  std::vector<Layout> outputs;
  bool lifted = false;
  double cost = 0;
};

std::optional<size_t> axis_with(const Labels& labels, int label) {
  if (std::ranges::count(labels, label) != 1) return std::nullopt;
  return static_cast<size_t>(std::ranges::find(labels, label) - labels.begin());
}

struct Router {
  const Node& node;
  const BatchRule& rule;
  const BatchGraph& graph;

  std::optional<Route> cheapest() const {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (graph.is_batched(node.inputs[i]) && labels(i) == nullptr) return std::nullopt;
    }
    std::optional<Route> best;
    const auto consider = [&](std::optional<Route> route) {
      if (route && price(*route) && (!best || route->cost < best->cost)) best = std::move(route);
    };
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::string& name = node.inputs[i];
      if (!graph.is_batched(name)) continue;
      const Shape& shape = graph.shape(name);
      const int64_t runs = runs_per_sample(shape, graph.layout(name));
      for (size_t axis = 0; axis < std::min(shape.size(), labels(i)->size()); ++axis) {
        const auto free_move = layout_on_axis(shape, axis, runs, graph.own_batch());
        consider(along((*labels(i))[axis], shape[axis], free_move ? free_move->outer : 1));
      }
    }
    if (rule.lift && graph.own_batch() == 1) consider(lifted());
    return best;
  }

  const Labels* labels(size_t input) const {
    const bool labelled = node.has_input(input) && input < rule.inputs.size() && rule.inputs[input];
    return labelled ? &*rule.inputs[input] : nullptr;
  }

  std::optional<Route> along(int label, int64_t size, int64_t outer) const {
    if (label == busy || size % (outer * graph.own_batch()) != 0) return std::nullopt;
    Route route{.inputs = {node.inputs.size(), std::nullopt}};
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (labels(i) == nullptr) continue;
      const bool batched = graph.is_batched(node.inputs[i]);
      const auto axis = axis_with(*labels(i), label);
      if (!axis && !batched) continue;
      if (!axis) return std::nullopt;
      const int64_t own_size = graph.shape(node.inputs[i]).at(*axis);
      if (!batched && rule.broadcasts && own_size == 1) continue;
      if (own_size != size) return std::nullopt;
      route.inputs[i] = Layout{*axis, outer};
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const auto axis = i < rule.outputs.size() ? axis_with(rule.outputs[i], label) : std::nullopt;
      const std::string& name = node.outputs[i];
      if (!name.empty() && (!axis || graph.shape(name).at(*axis) != size)) return std::nullopt;
      route.outputs.push_back({axis.value_or(0), outer});
    }
    return route;
  }

  std::optional<Route> lifted() const {
    const auto extra = [&](const std::string& name) {
      const bool at_end = rule.lifts_at_end && !name.empty();
      return Layout{.axis = at_end ? graph.shape(name).size() : 0, .extra = true};
    };
    Route route{.inputs = {node.inputs.size(), std::nullopt}, .lifted = true};
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (labels(i) != nullptr && (graph.is_batched(node.inputs[i]) || !rule.broadcasts)) {
        route.inputs[i] = extra(node.inputs[i]);
      }
    }
    for (const std::string& name : node.outputs) route.outputs.push_back(extra(name));
    return route;
  }

  // The elements that a route moves or repeats, and a little for each Reshape. False when it would
  // have to move a batch above 1, whose place the original model has fixed.
  bool price(Route& route) const {
    for (size_t i = 0; i < route.inputs.size(); ++i) {
      const std::string& name = node.inputs[i];
      if (!route.inputs[i]) continue;
      const Shape& shape = graph.shape(name);
      const auto elements = static_cast<double>(element_count(shape));
      if (!graph.is_batched(name)) {
        route.cost += elements / 2;
      } else if (graph.layout(name) != *route.inputs[i]) {
        if (graph.own_batch() > 1) return false;
        const bool moves =
            runs_per_sample(shape, graph.layout(name)) != runs_per_sample(shape, *route.inputs[i]);
        route.cost += moves ? elements : 0.1;
      }
    }
    return true;
  }
};

void follow(const Route& route, Node node, const BatchRule& rule, BatchGraph& graph) {
  if (route.lifted) rule.lift(node);
  if (!route.lifted && rule.patch) rule.patch(node, route.inputs.at(0).value().axis);
  for (size_t i = 0; i < route.inputs.size(); ++i) {
    if (!route.inputs[i]) continue;
    // Broadcasting lines axes up from the end, so the extra one must come before all of the
    // result's.
    const size_t rank = graph.shape(node.inputs[i]).size();
    const size_t full =
        route.lifted && rule.broadcasts ? graph.shape(node.outputs.at(0)).size() : 0;
    node.inputs[i] = graph.in_layout(node.inputs[i], *route.inputs[i], full - std::min(rank, full));
  }
  graph.emit(std::move(node), route.outputs);
}

// Every reshaping operator becomes a Reshape to the shape that it was seen to make.
Batched add_reshape(const Node& node, BatchGraph& graph) {
  const std::string& input = node.inputs.at(0);
  const Shape& shape = graph.shape(node.outputs.at(0));
  if (!graph.is_batched(input) || element_count(shape) == 0) return Batched::no;
  Layout from = graph.layout(input);
  auto to = choose_layout(shape, runs_per_sample(graph.shape(input), from), graph.own_batch());
  if (!to && graph.own_batch() > 1) return Batched::no;
  if (!to) to = from = {.extra = true};
  graph.emit({"Reshape",
              {graph.in_layout(input, from), graph.ints(graph.target(shape, *to))},
              node.outputs,
              {},
              node.name},
             {*to});
  return Batched::by_rule;
}

// What follows a Shape goes on seeing the original sizes, and the rules supply the new ones.
Batched add_size(const Node& node, BatchGraph& graph) {
  const std::string& output = node.outputs.at(0);
  const auto sizes = fold(node, graph.facts(), {ElementType::int64, graph.shape(output)});
  if (!sizes) return Batched::no;
  graph.append({"Identity", {graph.constant(*sizes)}, {output}, {}, node.name});
  return Batched::by_rule;
}

// In a model with a batch above 1, constant indices can send each sample to its own part of the
// data, as in `mask.flatten()[offsets]`. The first sample's indices then serve every sample.
Batched add_gather_within_samples(const Node& node, BatchGraph& graph) {
  const std::string& data = node.inputs.at(0);
  const std::string& indices = node.inputs.at(1);
  const int64_t own_batch = graph.own_batch();
  if (!graph.is_batched(data) || graph.is_batched(indices) || graph.layout(data) != Layout{} ||
      graph.shape(indices).at(0) != own_batch || node.get<int64_t>("axis", 0) != 0) {
    return Batched::no;
  }
  if (node.op == "GatherND") {
    const Shape& tuples = graph.shape(indices);
    if (tuples.back() < 2 || graph.opset() < 12 || node.flag("batch_dims")) return Batched::no;
    const std::string within =
        graph.add("Gather", {graph.in_layout(indices, {}), graph.ints(int_range(1, tuples.back()))},
                  {{"axis", rank_of(tuples) - 1}});
    graph.emit({node.op,
                {graph.in_layout(data, {}), within},
                node.outputs,
                {{"batch_dims", int64_t{1}}},
                node.name},
               {Layout{}});
    return Batched::by_rule;
  }
  Shape split = graph.shape(data);
  split.front() /= own_batch;
  split.insert(split.begin(), -1);
  const std::string first = graph.add(
      "Gather", {graph.add("Reshape", {indices, graph.ints({own_batch, -1})}), graph.ints({0})});
  const std::string picked = graph.add(
      "Gather", {graph.add("Reshape", {graph.in_layout(data, {}), graph.ints(split)}), first},
      {{"axis", int64_t{1}}});
  const Shape sizes = graph.target(graph.shape(node.outputs.at(0)), {});
  graph.emit({"Reshape", {picked, graph.ints(sizes)}, node.outputs, {}, node.name}, {Layout{}});
  return Batched::by_rule;
}

}  // namespace

Batched add_batched(const Node& node, BatchGraph& graph) {
  try {
    if (reads_shape(node)) return add_size(node, graph);
    if (is_reshaping(node)) return add_reshape(node, graph);
    const BatchRule rule = batch_rule(node, graph);
    const auto route =
        subgraphs_of(node).empty() ? Router{node, rule, graph}.cheapest() : std::nullopt;
    const bool gathers = node.op == "Gather" || node.op == "GatherND";
    if (!route && gathers && graph.own_batch() > 1) return add_gather_within_samples(node, graph);
    if (!route) return Batched::no;
    follow(*route, node, rule, graph);
    return rule.assumed ? Batched::by_assumption : Batched::by_rule;
  } catch (const UnsupportedError&) {
    return Batched::no;
  } catch (const std::out_of_range&) {
    // The node has fewer operands or axes than its operator's rule expects.
    return Batched::no;
  }
}

LoopParts start_loop(const std::string& count, int64_t opset, const Appender& out) {
  const std::string truth = out.constant(filled(ElementType::boolean, {}, 1));
  LoopParts parts{
      {"Loop", {count, truth}, {}},
      {.name = out.fresh("body"), .inputs = {declare(out.fresh("index"), ElementType::int64, {})}}};
  const auto pass_on_a_flag = [&] {
    const std::string flag = out.fresh("going");
    parts.body.inputs.push_back(declare(flag, ElementType::boolean, {}));
    parts.body.outputs.push_back(
        declare(out.into(parts.body).add("Identity", {flag}), ElementType::boolean, {}));
  };
  pass_on_a_flag();
  // Before opset 11 a Loop must carry a value.
  if (opset < 11) {
    pass_on_a_flag();
    parts.loop.inputs.push_back(truth);
    parts.loop.outputs.push_back(out.fresh("carried"));
  }
  return parts;
}

void add_per_sample(std::span<const Node> nodes, const std::vector<std::string>& stacked,
                    const std::vector<ValueInfo>& joined, BatchGraph& graph) {
  const std::string count = graph.add("Reshape", {graph.sizes_operand({1}, 0), graph.ints({})});
  auto [loop, body] = start_loop(count, graph.opset(), graph);
  const std::string index = body.inputs.front().name;
  const Appender each = graph.into(body);

  Renaming inside;
  for (Node node : nodes) {
    for (const std::string& name : reads_of(node)) {
      if (!graph.is_batched(name) || inside.contains(name)) continue;
      inside[name] = each.add("Gather", {graph.in_layout(name, {.extra = true}), index});
    }
    for (const std::string& name : node.outputs) {
      if (!name.empty()) inside[name] = graph.fresh("sample");
    }
    rename_values(node, inside);
    each.append(std::move(node));
  }

  for (const ValueInfo& value : joined) {
    const std::string so_far = graph.fresh("joined");
    const std::string flat = each.add("Reshape", {inside.at(value.name), graph.ints({-1})});
    body.inputs.push_back(declare(so_far, value.type, {-1}));
    body.outputs.push_back(
        declare(each.add("Concat", {so_far, flat}, {{"axis", int64_t{0}}}), value.type, {-1}));
    loop.inputs.push_back(graph.constant({value.type, {0}, {}, {}}));
    loop.outputs.push_back(value.name);
  }
  std::vector<std::string> stacks;
  for (const std::string& name : stacked) {
    body.outputs.push_back({inside.at(name), graph.facts()[name].type});
    loop.outputs.push_back(stacks.emplace_back(graph.fresh("stack")));
  }
  loop.attributes["body"] = std::make_shared<const Graph>(std::move(body));
  graph.append(std::move(loop));
  for (size_t i = 0; i < stacked.size(); ++i) {
    const Layout layout{.extra = true};
    const Shape sizes = graph.target(graph.shape(stacked[i]), layout);
    // The Reshape changes nothing, but tells the runtime the shape, which it loses in a Loop.
    graph.emit(element_count(graph.shape(stacked[i])) > 0
                   ? Node{"Reshape", {stacks[i], graph.ints(sizes)}, {stacked[i]}}
                   : Node{"Identity", {stacks[i]}, {stacked[i]}},
               {layout});
  }
}

}  // namespace infermeter
