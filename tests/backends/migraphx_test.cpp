// What is particular to MIGraphX, on its reference target. `./dev migraphx` runs it.

#include "backends/isolated.hpp"
#include "graph/core/builder.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

using Values = std::vector<double>;

class Migraphx : public testing::Test {
 protected:
  void SetUp() override {
    const Ending found = run_isolated("migraphx", [](Backend& backend) { backend.probe({}); });
    if (found.status == Status::unsupported) GTEST_SKIP() << found.reason;
  }

  void on_ref(const Model& model, const TensorMap& inputs,
              const std::function<void(Backend&)>& body) {
    set_model(config_, model, inputs);
    config_.artifact_path = test_folder().new_path(".mxr");
    EXPECT_TRUE(ended_well(run_isolated("migraphx", [&](Backend& backend) {
      backend.compile(config_, {config_.artifact_path, ""});
      body(backend);
    })));
  }

  // Checks a model of one input `x` and one output through its artifact alone.
  void expect_precision(const Model& model, const std::string& precision, const Values& want) {
    const TensorMap inputs = {{"x", floats({1, 2}, {1.0001F, -2})}};
    on_ref(model, inputs, [&](Backend& backend) {
      const auto session =
          load_on(backend, {.artifact_path = config_.artifact_path, .device = "ref"});
      EXPECT_EQ(session->effective().precision, precision);
      EXPECT_EQ(values_of(run_on(*session, inputs).at("output_0")), want);
    });
  }

  SessionConfig config_{.backend = "migraphx", .device = "ref"};
};

}  // namespace

TEST_F(Migraphx, RunsFp16ThatIsWrittenWithCasts) {
  GraphBuilder b("casts");
  const std::string x = b.add("Cast", {b.input("x", float32, {1, 2})}, {{"to", int64_t{10}}});
  const std::string weights =
      b.constant(make_int_tensor(ElementType::float16, {2, 2}, Shape{1, 2, 3, 4}));
  b.output(b.add("Cast", {b.add("MatMul", {x, weights})}, {{"to", int64_t{1}}}), "y", float32,
           {1, 2});
  expect_precision(b.finish(), "fp16", {-5, -6});
}

TEST_F(Migraphx, RunsSymmetricInt8WithScalesForEachChannel) {
  GraphBuilder b("quantised");
  const std::string scale = b.scalar(0.25);
  const std::string zero = b.constant(make_int_tensor(ElementType::int8, {}, Shape{0}));
  const std::string x =
      b.add("DequantizeLinear",
            {b.add("QuantizeLinear", {b.input("x", float32, {1, 2}), scale, zero}), scale, zero});
  const std::string weights =
      b.add("DequantizeLinear",
            {b.constant(make_int_tensor(ElementType::int8, {2, 2}, Shape{1, 2, 3, 4})),
             b.constant(floats({2}, {1, 0.5})),
             b.constant(make_int_tensor(ElementType::int8, {2}, Shape{0, 0}))},
            {{"axis", int64_t{1}}});
  b.output(b.add("MatMul", {x, weights}), "y", float32, {1, 2});
  expect_precision(b.finish(), "int8", {-5, -3});
}

TEST_F(Migraphx, OutputsKeepTheirRankAndTheirOrderOfElements) {
  GraphBuilder b("layouts");
  const std::string x = b.input("x", float32, {2, 3});
  const std::string sum = b.add("ReduceSum", {x}, {{"keepdims", int64_t{0}}});
  b.output(b.add("Transpose", {x}), "turned", float32, {3, 2});
  b.output(b.add("Mul", {sum, b.scalar(2)}), "twice", float32, {});
  b.output(b.add("Expand", {sum, b.ints({1})}), "one", float32, {1});
  b.output(b.add("Expand", {sum, b.ints({2})}), "two", float32, {2});
  b.output(sum, "sum", float32, {});
  const TensorMap inputs = {{"x", floats({2, 3}, {1, 2, 3, 4, 5, 6})}};
  const TensorMap want = {{"turned", floats({3, 2}, {1, 4, 2, 5, 3, 6})},
                          {"sum", floats({}, {21})},
                          {"twice", floats({}, {42})},
                          {"one", floats({1}, {21})},
                          {"two", floats({2}, {21, 21})}};
  on_ref(b.finish(), inputs, [&](Backend& backend) {
    const TensorMap got = run_on(*load_on(backend, config_), inputs);
    for (const auto& [name, tensor] : want) EXPECT_TRUE(identical(got.at(name), tensor)) << name;
  });
}

TEST_F(Migraphx, StateMayPassStraightFromAnInputToAnOutput) {
  GraphBuilder b("delay");
  b.output(b.add("Identity", {b.input("x", float32, {1})}), "a_next", float32, {1});
  b.output(b.add("Identity", {b.input("a", float32, {1})}), "b_next", float32, {1});
  b.output(b.add("Identity", {b.input("b", float32, {1})}), "y", float32, {1});
  const TensorMap inputs = {
      {"x", floats({1}, {3})}, {"a", floats({1}, {2})}, {"b", floats({1}, {1})}};
  config_.state = {{"a", "a_next"}, {"b", "b_next"}};
  on_ref(b.finish(), inputs, [&](Backend& backend) {
    const auto session = load_on(backend, config_);
    session->set_inputs(inputs);
    for (const double want : {1, 2, 3}) {
      session->run();
      EXPECT_EQ(values_of(session->outputs().at("y")), Values{want});
    }
  });
}

// Otherwise a CPU's time would be reported as a GPU's.
TEST_F(Migraphx, AProgramForTheCpuIsNeverRunAsAGpus) {
  GraphBuilder b("negation");
  b.output(b.add("Neg", {b.input("x", float32, {2})}), "y", float32, {2});
  on_ref(b.finish(), {{"x", noise({2})}}, [&](Backend& backend) {
    config_.device = "rocm";
    EXPECT_TRUE(throws<UnsupportedError>([&] { backend.check_device(config_); }, "--device ref"));
    EXPECT_TRUE(throws<UnsupportedError>([&] { load_on(backend, config_); }, "--device ref"));
  });
}

}  // namespace infermeter
