#include "graph/core/editing.hpp"

#include "graph/core/builder.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "support/helpers.hpp"
#include "support/model_bytes.hpp"

namespace infermeter {
namespace {

Model squaring_model() {
  GraphBuilder first("square");
  const std::string x = first.input("x", ElementType::float32, {2});
  GraphBuilder moved = std::move(first);
  moved.output(moved.add("Add", {moved.add("Mul", {x, x}), moved.scalar(1)}), "y",
               ElementType::float32, {2});
  return moved.finish();
}

}  // namespace

TEST(GraphIndex, ListsEachReaderOnce) {
  const Model model = squaring_model();
  const GraphIndex index(model.graph);
  EXPECT_EQ(index.only_reader("x"), &model.graph.nodes.front());
  EXPECT_EQ(index.maker("y"), &model.graph.nodes.back());
  EXPECT_EQ(index.maker("x"), nullptr);
  EXPECT_TRUE(index.is_output("y"));
  EXPECT_NE(index.weight("weight_0"), nullptr);
}

TEST(Appender, TakesNoNameThatTheGraphHas) {
  Model model = squaring_model();
  ASSERT_EQ(id_of(model.graph.nodes.front()), "mul_0");
  NameSource names(model.graph);
  EXPECT_EQ(Appender(model.graph, names).add("Mul", {"y", "y"}), "mul_1");
}

TEST(Metadata, IsSavedOnceAndReadBack) {
  const auto reloaded = [](const Model& model) {
    return parse_onnx(Blob(bytes_of(model)), "model.onnx").model;
  };
  Model model = squaring_model();
  model.metadata = {{"author", "me"}, {"level", "basic"}};
  model = reloaded(model);
  model.metadata.erase("author");
  model.metadata["level"] = "all";
  EXPECT_EQ(reloaded(model).metadata, model.metadata);
}

}  // namespace infermeter
