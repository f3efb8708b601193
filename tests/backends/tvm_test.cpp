// A compilation takes seconds, so each model here holds many cases.

#include "backends/tvm/artifact.hpp"
#include "base/process.hpp"
#include "base/writing.hpp"
#include "graph/core/builder.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "measure/host.hpp"
#include "measure/runtimes.hpp"
#include "result/output_error.hpp"
#include "support/helpers.hpp"
#include "support/scripted_backend.hpp"

namespace infermeter {
namespace {

std::string text_of(const Path& path) { return std::string(map_file(path).view()); }

// Declares an input for each tensor, and leaves the batch of `x` open.
GraphBuilder with_inputs(const TensorMap& inputs) {
  GraphBuilder b("tvm");
  for (const auto& [name, tensor] : inputs) {
    Shape shape = tensor.shape;
    if (name == "x") shape[0] = -1;
    b.input(name, tensor.type, shape);
  }
  return b;
}

class Tvm : public testing::Test {
 protected:
  void save(const Model& model, const TensorMap& inputs) {
    config_.model_path = scratch_.new_path(".onnx");
    config_.artifact_path = scratch_.new_path(" it's $odd.so");
    for (const auto& [name, tensor] : inputs) config_.input_shapes[name] = tensor.shape;
    const WeightFile weights(model, scratch_.new_path(".data"));
    save_onnx(model, config_.model_path, &weights);
  }

  void compile(const Path& source_folder = {}) {
    backend_->compile(config_, {config_.artifact_path, source_folder});
  }

  TensorMap run(const TensorMap& inputs) {
    const auto session = backend_->prepare(config_);
    session->set_inputs(inputs);
    session->run();
    return session->outputs();
  }

  TensorMap reference(const Model& model, const TensorMap& inputs) {
    const auto worker = make_local_host()->start({});
    worker->load({.backend = "ort",
                  .model_path = config_.model_path,
                  .outputs = names_of(model.graph.outputs)});
    return worker->run(inputs, scratch_);
  }

  // No library lies behind the description, so only what refuses before loading passes.
  void describe(std::string_view from = "{", std::string_view to = "{") {
    const std::string description = replace_all(
        R"({"version": "VERSION", "device": "cpu", "target": "", "processor": "", "cpu_flags": [],
            "machine": "x86_64", "pipeline": "", "precision": "fp32", "parallel": false,
            "kernels_by_precision": {}, "inputs": [], "outputs": []})",
        from, to);
    config_.artifact_path = scratch_.new_path(".so");
    write_tvm_artifact(config_.artifact_path, Blob("\177ELF __tvm_ffi"),
                       replace_all(description, "VERSION", probe_.version));
  }

  template <class Error>
  testing::AssertionResult refuses_to_load(std::string_view part) {
    return throws<Error>([&] { backend_->prepare(config_); }, part);
  }

  Scratch scratch_;
  std::unique_ptr<Backend> backend_ = builtin_backend("tvm");
  Probe probe_ = backend_->probe({});
  SessionConfig config_{.backend = "tvm"};
};

}  // namespace

TEST_F(Tvm, AgreesWithOnnxRuntimeAndEmitsItsSource) {
  const TensorMap inputs = {{"x", noise({2, 4, 8, 8})},
                            {"w", noise({4, 4, 3, 3}, 2)},
                            {"v", noise({4}, 3)},
                            {"m", noise({5, 64}, 4)}};
  GraphBuilder b = with_inputs(inputs);
  const Attributes window = {{"kernel_shape", Shape{3, 3}}, {"pads", Shape{1, 1, 1, 1}}};
  Attributes strided = window;
  strided["strides"] = Shape{2, 2};
  std::string y =
      b.add("BatchNormalization", {b.add("Conv", {"x", "w"}, window), "v", "v", "v", "v"});
  y = b.add("BatchNormalization",
            {y, b.random({4}, 1), b.random({4}, 1), b.random({4}, 1), b.random({4}, 0.1, 2)},
            {{"epsilon", 0.5F}});
  y = b.add("MaxPool", {b.add("Relu", {b.add("Mul", {y, "x"})})}, strided);
  // TVM's importer takes no Abs of a shape, so this passes only if it is worked out first.
  const std::string batch = b.add("Gather", {b.add("Abs", {b.add("Shape", {y})}), b.ints({0})});
  y = b.add("Reshape", {y, b.add("Concat", {batch, b.ints({-1})}, {{"axis", int64_t{0}}})});
  b.output(b.add("Gemm", {y, "m"}, {{"transB", int64_t{1}}}), "dense", float32, {-1, 5});
  y = b.add("MatMul", {y, b.random({64, 512}, 0.01)});
  b.output(b.add("Softmax", {y}), "softmax", float32, {-1, 512});
  const Model model = b.finish();
  save(model, inputs);
  const Path sources = scratch_.new_path("") / "source";
  compile(sources);

  const TensorMap want = reference(model, inputs);
  std::filesystem::remove(config_.model_path);
  EXPECT_LT(check_outputs(run(inputs), want).error.rel_l2, 1e-5);
  EXPECT_TRUE(contains(text_of(sources / "model.ll"), "@__tvm_ffi_fused_conv2d"));
  EXPECT_TRUE(contains(text_of(sources / "model.s"), "__tvm_ffi_fused_conv2d"));

  config_.threads = 2;
  const Effective effective = backend_->prepare(config_)->effective();
  EXPECT_EQ(effective.pipeline, "fused, unscheduled (untuned)");
  EXPECT_EQ(effective.threads, 1);
  EXPECT_EQ(effective.precision, "fp32");
  EXPECT_EQ(effective.kernels_by_precision.at("fp32"), 3);
}

TEST_F(Tvm, KeepsTheFilesNamesAndTypesAndCarriesState) {
  TensorMap inputs = {{"gpu_0/x:0", floats({2}, {1, 2})},
                      {"=1", floats({}, {10})},
                      {"a.b", floats({1}, {3})},
                      {"a_b", floats({1}, {4})},
                      {"unused", noise({0, 2})}};
  const auto types = {ElementType::float16, ElementType::int64, ElementType::boolean};
  for (const auto type : types) {
    inputs[std::string(name_of(type))] = make_int_tensor(type, {3}, Shape{1, 0, 100});
  }
  GraphBuilder b = with_inputs(inputs);
  b.output(b.add("Add", {"gpu_0/x:0", "=1"}), "sum \"é\"", float32, {2});
  b.output(b.add("Identity", {"a.b"}), "first", float32, {1});
  b.output(b.add("Identity", {"a_b"}), "second", float32, {1});
  for (const auto type : types) {
    const std::string name(name_of(type));
    b.output(b.add("Identity", {name}), name + " again", type, {3});
  }
  save(b.finish(), inputs);
  compile();

  config_.state = {{"gpu_0/x:0", "sum \"é\""}, {"a.b", "second"}, {"a_b", "first"}};
  const auto session = backend_->prepare(config_);
  const Signature signature = session->signature();
  ASSERT_EQ(signature.inputs.size(), inputs.size());
  for (const Port& port : signature.inputs) {
    EXPECT_EQ(port.type, inputs.at(port.name).type);
    EXPECT_EQ(port.shape, inputs.at(port.name).shape);
  }
  EXPECT_TRUE(throws<RunError>([&] { session->set_inputs({}); }, "has no value"));
  EXPECT_TRUE(throws<RunError>([&] { session->set_inputs({{"a.b", noise({2})}}); }, "'a.b'"));
  session->set_inputs(inputs);
  session->run();
  session->set_inputs({{"=1", floats({}, {100})}});
  session->run();
  const TensorMap outputs = session->outputs();
  EXPECT_EQ(values_of(outputs.at("sum \"é\"")), (std::vector<double>{111, 112}));
  EXPECT_EQ(values_of(outputs.at("first")), std::vector<double>{4});
  EXPECT_EQ(values_of(outputs.at("second")), std::vector<double>{3});
  for (const auto type : types) {
    const std::string name(name_of(type));
    EXPECT_TRUE(identical(outputs.at(name + " again"), inputs.at(name))) << name;
  }
}

TEST_F(Tvm, TunesAndReusesItsDatabase) {
  const TensorMap inputs = {{"x", noise({64, 64})}};
  GraphBuilder b = with_inputs(inputs);
  b.output(b.add("Neg", {b.add("Neg", {"x"})}), "y", float32, {-1, 64});
  save(b.finish(), inputs);
  config_.runtime.options = {{"trials", "1"}, {"database", scratch_.new_path("") / "kept"}};
  try {
    compile();
  } catch (const UnsupportedError& error) {
    if (contains(error.what(), "pip install")) GTEST_SKIP() << error.what();
    throw;
  }
  config_.runtime.options.erase("trials");
  compile();

  for (const int64_t threads : {1, 2}) {
    config_.threads = threads;
    const Effective effective = backend_->prepare(config_)->effective();
    EXPECT_EQ(effective.pipeline, "fused, MetaSchedule 1 trial, 1 of 1 kernels tuned");
    EXPECT_EQ(effective.threads, threads);
    EXPECT_TRUE(identical(run(inputs).at("y"), inputs.at("x")));
  }

  // Those schedules were timed on one thread.
  compile();
  EXPECT_EQ(backend_->prepare(config_)->effective().pipeline, "fused, unscheduled (untuned)");
}

TEST_F(Tvm, RefusesAnOperatorThatWouldNeedPythonAndKeepsTheOldArtifact) {
  const TensorMap inputs = {{"x", noise({4})}};
  GraphBuilder b = with_inputs(inputs);
  b.output(b.add("NonZero", {"x"}), "y", ElementType::int64, {1, -1});
  save(b.finish(), inputs);
  write_file(config_.artifact_path, "old");
  EXPECT_TRUE(throws<UnsupportedError>([&] { compile(); }, "nonzero only through Python"));
  EXPECT_EQ(text_of(config_.artifact_path), "old");
}

TEST_F(Tvm, EmitsCudaSourceWithoutAGpu) {
  const TensorMap inputs = {{"x", noise({2, 4, 8, 8})}, {"w", noise({4, 4, 3, 3})}};
  GraphBuilder b = with_inputs(inputs);
  b.output(b.add("Relu", {"x"}), "relu", float32, {-1, 4, 8, 8});
  b.output(b.add("Conv", {"x", "w"}), "conv", float32, {-1, 4, 6, 6});
  save(b.finish(), inputs);
  config_.device = "cuda";
  config_.artifact_path.clear();
  const Path folder = scratch_.new_path("");
  compile(folder);
  const std::string source = text_of(folder / "model.cu");
  EXPECT_TRUE(contains(source, "relu_kernel("));
  EXPECT_TRUE(contains(source, "conv2d_kernel("));

  const std::string output = run_to_end({"/usr/bin/env", "nvcc", "-arch=sm_80", "--cubin", "-o",
                                         "model.cubin", "model.cu"},
                                        folder)
                                 .output;
  if (contains(output, "env: ")) GTEST_SKIP() << "nvcc is not on the path";
  EXPECT_TRUE(std::filesystem::exists(folder / "model.cubin")) << output;
}

TEST_F(Tvm, NeverTakesTheCpuForAMissingDevice) {
  EXPECT_EQ(backend_->check_device(config_), "");
  config_.device = "rocm";
  EXPECT_TRUE(throws<UnsupportedError>([&] { backend_->check_device(config_); }, "cpu or cuda"));
  config_.device = "cuda";
  config_.gpu.index = 1000;
  EXPECT_TRUE(throws<UnsupportedError>([&] { backend_->check_device(config_); }, ""));
  describe();
  EXPECT_TRUE(refuses_to_load<UnsupportedError>("pass --device cpu"));
}

TEST_F(Tvm, ChecksItsOptions) {
  const auto probe = [&](const std::string& key, const std::string& value) {
    return backend_->probe({.options = {{key, value}}});
  };
  EXPECT_TRUE(probe("arch", "sm_90a").bad_options.empty());
  EXPECT_TRUE(contains(probe("trails", "8").bad_options.at(0), "'trails'"));
  EXPECT_TRUE(contains(probe("trials", "-1").bad_options.at(0), "count"));
  EXPECT_TRUE(contains(probe("arch", "ampere").bad_options.at(0), "sm_80"));
}

TEST_F(Tvm, RefusesAnArtifactMadeForSomethingElse) {
  describe("x86_64", "s390x");
  EXPECT_TRUE(refuses_to_load<UnsupportedError>("lacks (s390x)"));
  describe(R"("cpu_flags": [])", R"("cpu_flags": ["avx1024"])");
  EXPECT_TRUE(refuses_to_load<UnsupportedError>("lacks (avx1024)"));
  describe("VERSION", "0.1.0");
  EXPECT_TRUE(refuses_to_load<UnsupportedError>("made by TVM 0.1.0"));
}

TEST_F(Tvm, RefusesDamagedAndForeignFilesBeforeLoadingThem) {
  describe();
  const std::string sound = text_of(config_.artifact_path);
  Random random(3);
  for (int trial = 0; trial < 100; ++trial) {
    const std::string damaged = mutate(sound, random);
    if (damaged == sound) continue;
    AtomicFile file(config_.artifact_path);
    file.write(damaged);
    file.commit(Durability::scratch);
    EXPECT_TRUE(refuses_to_load<RunError>("make it with `infermeter compile"));
  }
  config_.artifact_path = "/proc/self/exe";
  EXPECT_TRUE(refuses_to_load<RunError>("make it with `infermeter compile"));
  describe("[]", "7");
  EXPECT_TRUE(refuses_to_load<RunError>("damaged description"));
}

}  // namespace infermeter
