// What every back end must do. Sessions run in workers, as they do in the product.

#include <cmath>

#include "accuracy/output_error.hpp"
#include "backends/backends.hpp"
#include "base/host.hpp"
#include "base/tensor_pack.hpp"
#include "jobs/lab.hpp"
#include "measure/observer.hpp"
#include "model/builder.hpp"
#include "model/graph.hpp"
#include "model/onnx_file.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

constexpr auto float32 = ElementType::float32;

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  for (const auto& backend : builtin_backends()) names.emplace_back(backend->name());
  return names;
}

Model one_node(const std::string& op, ElementType type, const Shape& shape) {
  GraphBuilder b("one node");
  b.output(b.add(op, {b.input("x", type, shape)}), "y", type, shape);
  return b.finish();
}

class Conformance : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const Availability& found = lab_.availability(GetParam());
    if (found.status == Status::unsupported) GTEST_SKIP() << found.reason;
    ASSERT_TRUE(found.probe) << found.reason;
    config_ = {.backend = GetParam(), .runtime = lab_.runtime(GetParam())};
  }

  Effective load(const Model& model, const TensorMap& inputs) {
    config_.model_path = lab_.scratch().new_path(".onnx");
    config_.outputs = names_of(model.graph.outputs);
    for (const auto& [name, tensor] : inputs) config_.input_shapes[name] = tensor.shape;
    save_onnx(model, config_.model_path);
    return worker_.ask({.action = Action::load, .config = config_}).effective;
  }

  TensorMap run(const TensorMap& inputs) {
    const Path pack = lab_.scratch().new_path(".pack");
    write_pack(pack, inputs);
    return run_once(worker_, pack, lab_.scratch());
  }

  TensorMap load_and_run(const Model& model, const TensorMap& inputs) {
    load(model, inputs);
    return run(inputs);
  }

  Lab lab_{{}};
  Worker worker_{{}};
  SessionConfig config_;
};

}  // namespace

TEST_P(Conformance, NamesItsVersionAndDevice) {
  const Probe& probe = *lab_.availability(GetParam()).probe;
  EXPECT_TRUE(parse_int(split(probe.version, ".").front())) << probe.version;
  EXPECT_TRUE(std::filesystem::exists(probe.library));
  EXPECT_EQ(probe.devices.at(0), "cpu");
}

TEST_P(Conformance, OutputsFollowNewInputsAndStayRightOverManyCalls) {
  const TensorMap first = {{"x", floats({3, 2}, {1, -2, 3, -4, 5, -6})}};
  EXPECT_EQ(values_of(load_and_run(one_node("Relu", float32, {-1, 2}), first).at("y")),
            (std::vector<double>{1, 0, 3, 0, 5, 0}));
  run({{"x", floats({3, 2}, {-1, 2, -3, 4, -5, 6})}});
  EXPECT_EQ(worker_.ask({.action = Action::round, .round = {5, 1e6, 0}}).times_ns.size(), 5);
  const Path pack = lab_.scratch().new_path(".pack");
  worker_.ask({.action = Action::save_outputs, .file = pack});
  EXPECT_EQ(values_of(read_pack(pack).at("y")), (std::vector<double>{0, 2, 0, 4, 0, 6}));
}

// Pitfall 9: bf16 and TF32 both round these values to 1.
TEST_P(Conformance, Fp32IsTrueFp32) {
  constexpr int64_t size = 64;
  constexpr double value = 1 + 0x1p-12;
  GraphBuilder b("identity");
  const std::string identity = b.constant(
      make_tensor(float32, {size, size}, [](int64_t i) { return i % (size + 1) == 0 ? 1 : 0; }));
  b.output(b.add("MatMul", {b.input("x", float32, {size, size}), identity}), "y", float32,
           {size, size});
  const TensorMap inputs = {
      {"x", make_tensor(float32, {size, size}, [](int64_t) { return value; })}};
  EXPECT_EQ(load(b.finish(), inputs).precision, "fp32");
  EXPECT_EQ(values_of(run(inputs).at("y")), std::vector<double>(size * size, value));
}

TEST_P(Conformance, ReadsItsThreadsBack) {
  for (int64_t threads = 1; threads <= std::min(default_threads(allowed_cpus()), 2); ++threads) {
    config_.threads = threads;
    const Effective effective = load(one_node("Relu", float32, {2}), {{"x", noise({2})}});
    EXPECT_EQ(effective.threads, threads);
    EXPECT_EQ(effective.device, "cpu");
  }
}

TEST_P(Conformance, CarriesTheCommonTypes) {
  for (const auto type : {ElementType::float16, ElementType::int32, ElementType::int64,
                          ElementType::uint8, ElementType::int8, ElementType::boolean}) {
    const Tensor x = make_int_tensor(type, {3}, Shape{1, 0, 100});
    EXPECT_TRUE(identical(load_and_run(one_node("Identity", type, {3}), {{"x", x}}).at("y"), x))
        << name_of(type);
  }
}

TEST_P(Conformance, TakesScalarsOddNamesAndUnusedInputs) {
  GraphBuilder b("names");
  const std::string sum =
      b.add("Add", {b.input("gpu_0/x:0", float32, {2}), b.input("=1", float32, {})});
  b.input("unused", float32, {1});
  b.output(b.add("Neg", {sum}), "z", float32, {2});
  b.output(sum, "a,b=c", float32, {2});
  const TensorMap outputs = load_and_run(
      b.finish(),
      {{"gpu_0/x:0", floats({2}, {1, 2})}, {"=1", floats({}, {10})}, {"unused", noise({1})}});
  EXPECT_EQ(values_of(outputs.at("a,b=c")), (std::vector<double>{11, 12}));
  EXPECT_EQ(values_of(outputs.at("z")), (std::vector<double>{-11, -12}));
}

TEST_P(Conformance, ReturnsOutputsThatTheDataSizes) {
  GraphBuilder b("data");
  b.output(b.add("NonZero", {b.input("x", float32, {4})}), "y", ElementType::int64, {1, -1});
  EXPECT_EQ(to_ints(load_and_run(b.finish(), {{"x", floats({4}, {0, 1, 0, 1})}}).at("y")),
            (Shape{1, 3}));
  EXPECT_EQ(to_ints(run({{"x", floats({4}, {1, 1, 1, 0})}}).at("y")), (Shape{0, 1, 2}));
}

TEST_P(Conformance, AnUnknownOperatorIsUnsupportedAndNamed) {
  Model model = one_node("Mystery", float32, {2});
  model.graph.nodes[0].domain = "org.example";
  model.opsets["org.example"] = 1;
  try {
    load(model, {{"x", noise({2})}});
    FAIL() << "it loaded";
  } catch (const CaseFailure& failure) {
    EXPECT_EQ(failure.status, Status::unsupported) << failure.what();
    EXPECT_TRUE(contains(failure.what(), "Mystery")) << failure.what();
  }
}

TEST_P(Conformance, AWrongShapeFailsAndTheWorkerLivesOn) {
  load(one_node("Relu", float32, {2}), {{"x", noise({2})}});
  EXPECT_TRUE(throws<CaseFailure>([&] { run({{"x", noise({3})}}); }, "x"));
  EXPECT_EQ(run({{"x", noise({2})}}).size(), 1);
}

INSTANTIATE_TEST_SUITE_P(Backends, Conformance, testing::ValuesIn(backend_names()),
                         [](const auto& test) { return test.param; });

}  // namespace infermeter
