// A worker cannot write ONNX, so the models that it tries a device with are files. These are their
// recipes.

#include <gtest/gtest.h>

#include "graph/core/builder.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "support/helpers.hpp"
#include "support/model_bytes.hpp"

namespace infermeter {
namespace {

void expect_file_of(const Model& model, const std::string& backend) {
  const std::string name = model.graph.name + ".onnx";
  const Path kept = Path(INFERMETER_TESTS_FOLDER) / "../src/backends" / backend / name;
  if (bytes_of(load_onnx(kept).model) == bytes_of(model)) return;
  save_onnx(model, testing::TempDir() + name);
  ADD_FAILURE() << kept << " is out of date; replace it with " << testing::TempDir() << name;
}

}  // namespace

TEST(EmbeddedModels, OnnxRuntimeTriesAConvolution) {
  const Shape shape = {1, 4, 8, 8};
  GraphBuilder b("trial");
  b.output(b.add("Conv", {b.input("x", float32, shape), b.random({4, 4, 1, 1}, 1)}), "y", float32,
           shape);
  expect_file_of(b.finish(), "onnxruntime");
}

TEST(EmbeddedModels, TensorRtTriesArithmeticAndAnOutputThatTheDataSizes) {
  GraphBuilder b("self_test");
  const std::string x = b.input("x", float32, {-1, 2});
  const std::string line = b.add("Add", {b.add("Mul", {x, b.scalar(2)}), b.scalar(1)});
  b.output(b.add("Relu", {line}), "y", float32, {-1, 2});
  b.output(b.add("NonZero", {x}), "where", ElementType::int64, {2, -1});
  Model model = b.finish();
  model.graph.outputs.back().dims->back().name = "found";
  expect_file_of(model, "tensorrt");
}

}  // namespace infermeter
