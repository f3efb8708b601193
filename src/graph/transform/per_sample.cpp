#include "graph/transform/per_sample.hpp"

namespace infermeter {

void add_per_sample(std::span<const Node> nodes, const std::vector<std::string>& stacked,
                    const std::vector<ValueInfo>& joined, BatchGraph& graph) {
  const std::string index = graph.fresh("index");
  const std::string going = graph.fresh("going");
  Graph body{
      .name = graph.fresh("body"),
      .inputs = {declare(index, ElementType::int64, {}), declare(going, ElementType::boolean, {})}};
  const Appender each = graph.into(body);
  body.outputs.push_back(declare(each.add("Identity", {going}), ElementType::boolean, {}));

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

  const std::string count = graph.add("Reshape", {graph.sizes_operand({1}, 0), graph.ints({})});
  Node loop{
      "Loop", {count, graph.constant(make_int_tensor(ElementType::boolean, {}, Shape{1}))}, {}};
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
