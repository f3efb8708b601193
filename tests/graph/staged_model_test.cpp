#include "graph/onnx/staged_model.hpp"

#include "graph/core/builder.hpp"
#include "graph/core/tensor_ops.hpp"
#include "support/helpers.hpp"

namespace infermeter {

TEST(Stager, WritesEachLargeWeightOnceAndKeepsEveryVariantWhole) {
  constexpr int64_t side = 1500;
  GraphBuilder b("wide");
  const std::string weight = b.random({side, side}, 1);
  b.output(b.add("MatMul", {b.input("x", float32, {1, side}), weight}), "y", float32, {1, side});
  const Model original = b.finish();
  Model turned = original;
  turned.graph.weights[weight] = transpose(original.graph.weights.at(weight));
  Model other = original;
  other.graph.weights[weight] = filled(float32, {side, side}, 2);

  Scratch scratch;
  const WeightFile base(original, scratch.new_path(".weights"));
  Stager stager(scratch, [&]() -> const WeightFile& { return base; });
  std::vector<std::pair<const Model*, StagedModel>> staged;
  for (const Model* model :
       std::vector<const Model*>{&original, &turned, &original, &turned, &other})
    staged.emplace_back(model, stager.stage(*model));

  std::set<Path> files;
  for (const auto& [model, file] : staged) {
    const ModelFile read = load_onnx(file.path());
    EXPECT_TRUE(identical(read.model.graph.weights.at(weight), model->graph.weights.at(weight)));
    for (const auto& external : read.external_files) files.insert(external.first);
  }
  EXPECT_EQ(files.size(), 3);
}

}  // namespace infermeter
