#include "kernels/tags.hpp"

#include "graph/core/graph.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

using Indices = std::vector<size_t>;
using Names = std::vector<std::string>;

// The branch has a weight with the name of a later value outside.
Model branching() {
  const auto branch = std::make_shared<Graph>(Graph{.outputs = {declare("t", float32, {2})},
                                                    .nodes = {{"Add", {"a", "c"}, {"t"}}},
                                                    .weights = {{"c", floats({2}, {1, 2})}}});
  return {.graph = {.inputs = {declare("x", float32, {2})},
                    .outputs = {declare("R", float32, {2})},
                    .nodes = {{"Neg", {"x"}, {"a"}, {}, "same"},
                              {"If", {"x"}, {"b"}, {{"then_branch", branch}}, "same"},
                              {"Split", {"b"}, {"", "c"}},
                              {"Neg", {"c"}, {"R"}}}}};
}

}  // namespace

TEST(Tags, KeepTheWiringAndTheNamesThatCallersSee) {
  const Graph graph = with_tagged_names(branching()).graph;
  EXPECT_EQ(graph.nodes[0].inputs, Names{"x"});
  EXPECT_EQ(graph.nodes[2].inputs, graph.nodes[1].outputs);
  EXPECT_EQ(graph.nodes[2].outputs, (Names{"", graph.nodes[3].inputs[0]}));
  EXPECT_EQ(graph.nodes[3].outputs, Names{"R"});
  const Subgraph branch = subgraphs_of(graph.nodes[1]).at(0);
  EXPECT_EQ(branch->nodes[0].inputs, (Names{graph.nodes[0].outputs[0], "c"}));
  EXPECT_EQ(branch->nodes[0].outputs, names_of(branch->outputs));
}

TEST(Tags, LeadFromAKernelsNameToItsNodes) {
  const Graph graph = with_tagged_names(branching()).graph;
  const std::string& first = graph.nodes[0].name;
  const std::string& value = graph.nodes[2].outputs[1];
  EXPECT_EQ(nodes_named_by(value + "_nchwc_" + first + first, graph), (Indices{2, 0}));
  EXPECT_EQ(nodes_named_by("R/WithoutBiases + " + first, graph), Indices{3});
  EXPECT_EQ(tags_in("Multiply_7 + " + first + " + R", graph), (Names{first, graph.nodes[3].name}));
  for (const char* name : {"", "Reorder", "zq", "zq1", "zq99z", "zq99999999999999999999999z"})
    EXPECT_EQ(nodes_named_by(name, graph), Indices{}) << name;

  const std::string inner = subgraphs_of(graph.nodes[1]).at(0)->nodes[0].name;
  EXPECT_EQ(nodes_named_by(inner + "_out0", graph), Indices{1});
  EXPECT_EQ(tags_in(inner + "_out0", graph), Names{inner});
}

}  // namespace infermeter
