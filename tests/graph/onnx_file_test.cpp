#include "graph/onnx/onnx_file.hpp"

#include "base/scratch.hpp"
#include "graph/core/builder.hpp"
#include "graph/core/graph.hpp"
#include "support/helpers.hpp"
#include "support/model_bytes.hpp"

namespace infermeter {
namespace {

Model with_subgraph() {
  GraphBuilder branch("branch");
  branch.output(branch.add("Mul", {"x", branch.random({300}, 1)}), "scaled", float32, {-1, 300});
  const auto inner = std::make_shared<const Graph>(branch.finish().graph);
  GraphBuilder b("outer");
  b.input("x", float32, {-1, 300});
  b.output(b.add("If", {b.input("c", ElementType::boolean, {})},
                 {{"then_branch", inner}, {"else_branch", inner}}),
           "y", float32, {-1, 300});
  return b.finish();
}

}  // namespace

TEST(OnnxFile, SurvivesARoundTrip) {
  const std::string bytes = bytes_of(with_subgraph());
  EXPECT_EQ(bytes_of(parse_onnx(Blob(bytes), "m.onnx").model), bytes);
}

TEST(OnnxFile, LargeTensorsAreViewsOfTheFileEvenInSubgraphs) {
  const ModelFile file = parse_onnx(Blob(bytes_of(with_subgraph())), "m.onnx");
  int tensors = 0;
  for_each_tensor(file.model.graph, [&](const std::string&, const Tensor& tensor) {
    ++tensors;
    EXPECT_GT(tensor.bytes.data(), file.bytes.data());
    EXPECT_LT(tensor.bytes.data(), file.bytes.data() + file.bytes.size());
  });
  EXPECT_EQ(tensors, 2);
}

TEST(OnnxFile, VariantsShareOneWeightFile) {
  Scratch scratch;
  const Model model = with_subgraph();
  const WeightFile weights(model, scratch.new_path(".data"));
  const Path path = scratch.new_path(".onnx");
  save_onnx(model, path, &weights);
  const ModelFile file = load_onnx(path);
  EXPECT_LT(file.bytes.size(), 1000);
  EXPECT_EQ(file.external_files.begin()->second.size(), 1200);
  EXPECT_EQ(bytes_of(file.model), bytes_of(model));
}

TEST(OnnxFile, EveryCutIsRefused) {
  const std::string bytes = bytes_of(with_subgraph());
  for (size_t size = 0; size < bytes.size(); size += size < 2600 ? 37 : 1) {
    EXPECT_TRUE(throws([&] { parse_onnx(Blob(bytes.substr(0, size)), "m.onnx"); }, "'m.onnx'"))
        << size;
  }
}

TEST(OnnxFile, DamageIsRefusedAndNeverCrashes) {
  const auto read = [](const std::string& bytes) { parse_onnx(Blob(bytes), "m.onnx"); };
  EXPECT_GT(count_refusals(bytes_of(with_subgraph()), read), 100);
}

TEST(Graph, NodesAreSortedAndCyclesFound) {
  Graph graph{.nodes = {{"Neg", {"a"}, {"b"}}, {"Relu", {"x"}, {"a"}}}};
  ASSERT_TRUE(sort_nodes(graph));
  EXPECT_EQ(graph.nodes[0].op, "Relu");
  graph.nodes[0].inputs = {"b"};
  EXPECT_FALSE(sort_nodes(graph));
}

TEST(Graph, ANodeReadsWhatItsSubgraphsRead) {
  EXPECT_EQ(reads_of(with_subgraph().graph.nodes[0]), (std::vector<std::string>{"c", "x", "x"}));
}

}  // namespace infermeter
