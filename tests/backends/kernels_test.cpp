// What ONNX Runtime and OpenVINO say of the kernels that they ran.

#include <cmath>

#include "backends/isolated.hpp"
#include "backends/onnxruntime/trace.hpp"
#include "base/writing.hpp"
#include "graph/core/builder.hpp"
#include "result/output_error.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

using Names = std::vector<std::string>;

struct Profile {
  std::vector<Kernel> kernels;
  TensorMap outputs;

  /// Of the kernels whose operator has `part` in its name.
  Names precisions(std::string_view part) const {
    Names found;
    for (const Kernel& kernel : kernels) {
      if (contains(kernel.op, part)) found.push_back(kernel.precision);
    }
    return found;
  }
};

Profile profile(Backend& backend, const Model& model, const TensorMap& inputs,
                const std::string& optimization = "all") {
  SessionConfig config{
      .precision = precision_of(model), .optimization = optimization, .profile = true};
  set_model(config, model, inputs);
  const auto session = load_on(backend, config);
  run_on(*session, inputs);
  TensorMap outputs = run_on(*session, inputs);
  return {with_settled_precisions(session->kernels()), std::move(outputs)};
}

Model convolution(ElementType type, bool quantised) {
  GraphBuilder b("convolution");
  const auto zero = [&](ElementType of) { return b.constant(make_int_tensor(of, {}, Shape{0})); };
  const auto rounded = [&](const std::string& value) {
    if (!quantised) return value;
    const std::string scale = b.scalar(0.1F);
    const std::string point = zero(ElementType::uint8);
    return b.add("DequantizeLinear",
                 {b.add("QuantizeLinear", {value, scale, point}), scale, point});
  };
  std::string weights = b.constant(make_tensor(quantised ? ElementType::int8 : type, {32, 32, 3, 3},
                                               [](int64_t i) { return i % 5 - 2; }));
  if (quantised)
    weights = b.add("DequantizeLinear", {weights, b.scalar(0.1F), zero(ElementType::int8)});
  const std::string x = rounded(b.input("x", type, {1, 32, 16, 16}));
  b.output(rounded(b.add("Conv", {x, weights})), "y", type, {1, 32, 14, 14});
  return b.finish();
}

TensorMap image(ElementType type) {
  return {{"x", make_tensor(type, {1, 32, 16, 16}, [](int64_t i) { return i % 3; })}};
}

Model four_bit_product(int64_t accuracy_level) {
  GraphBuilder b("product");
  const std::string weights = b.constant(
      make_tensor(ElementType::uint8, {8, 2, 16}, [](int64_t i) { return i * 37 % 256; }));
  const Attributes attributes = {{"K", int64_t{64}},
                                 {"N", int64_t{8}},
                                 {"bits", int64_t{4}},
                                 {"block_size", int64_t{32}},
                                 {"accuracy_level", accuracy_level}};
  const std::string x = b.input("x", float32, {4, 64});
  b.output(b.add("MatMulNBits", {x, weights, b.random({16}, 0.1, 1)}, attributes), "y", float32,
           {4, 8});
  Model model = b.finish();
  model.graph.nodes[0].domain = "com.microsoft";
  model.opsets["com.microsoft"] = 1;
  return model;
}

std::string event(const std::string& name, int start, int duration, const std::string& op = "") {
  return R"({"cat" : "Node","pid" :1,"tid" :1,"dur" :)" + std::to_string(duration) + R"(,"ts" :)" +
         std::to_string(start) + R"(,"ph" : "X","name" :")" + name +
         (op.empty() ? "" : "_kernel_time") + R"(","args" : {"op_name" : ")" + op +
         R"(","provider" : "CPUExecutionProvider","input_type_shape" : [{"float":[2]}]}},)" + "\n";
}

}  // namespace

TEST(Kernels, ShowThePrecisionThatAConvolutionRanIn) {
  for (const char* name : {"ort", "openvino"}) {
    on_backend(name, [](Backend& backend) {
      EXPECT_EQ(profile(backend, convolution(float32, false), image(float32)).precisions("Conv"),
                Names{"fp32"});
      const Profile quantised = profile(backend, convolution(float32, true), image(float32));
      EXPECT_EQ(quantised.precisions(backend.name() == "ort" ? "Conv" : "Convolution"),
                Names{"int8"});
    });
  }
}

TEST(Kernels, AnArtifactTellsItsOwnPrecisionWhateverIsClaimed) {
  for (const char* name : {"ort", "openvino"}) {
    on_backend(name, [](Backend& backend) {
      for (const bool quantised : {false, true}) {
        SessionConfig config;
        set_model(config, convolution(float32, quantised), image(float32));
        const Path artifact = test_folder().new_path(backend.capabilities().artifact_extension);
        compile_on(backend, config, artifact);
        const auto session =
            load_on(backend, {.artifact_path = artifact,
                              .precision = quantised ? Precision::fp32 : Precision::int8});
        EXPECT_EQ(session->effective().precision, quantised ? "int8" : "fp32");
        EXPECT_EQ(session->effective().optimization, "all");
        EXPECT_TRUE(identical(run_on(*session, image(float32)).at("y"),
                              run_on(*load_on(backend, config), image(float32)).at("y")));
      }
    });
  }
}

TEST(Kernels, OnnxRuntimeSavesASubgraphWithNamesOfItsOwn) {
  // Its optimiser gives the values that it adds to both graphs the same names.
  const auto rounded = [](const std::string& from, const std::string& to) {
    return std::vector<Node>{{"QuantizeLinear", {from, to + "s", to + "z"}, {to + "q"}},
                             {"DequantizeLinear", {to + "q", to + "s", to + "z"}, {to}}};
  };
  const auto graph = [&](const std::string& from, const std::string& to) {
    return Graph{.name = to,
                 .outputs = {declare(to, float32, {2})},
                 .nodes = rounded(from, to),
                 .weights = {{to + "s", floats({}, {0.5})},
                             {to + "z", make_int_tensor(ElementType::int8, {}, Shape{0})}}};
  };
  Model model = GraphBuilder("shadows").finish();
  model.graph = graph("x", "a");
  model.graph.inputs = {declare("x", float32, {2}), declare("if", ElementType::boolean, {})};
  model.graph.outputs = {declare("y", float32, {2})};
  const auto branch = std::make_shared<Graph>(graph("a", "b"));
  model.graph.nodes.push_back(
      {"If", {"if"}, {"y"}, {{"then_branch", branch}, {"else_branch", branch}}});
  const TensorMap inputs = {{"x", floats({2}, {1.1F, -2})},
                            {"if", make_int_tensor(ElementType::boolean, {}, Shape{1})}};
  on_backend("ort", [&](Backend& backend) {
    SessionConfig config;
    set_model(config, model, inputs);
    const Path artifact = test_folder().new_path(".onnx");
    compile_on(backend, config, artifact);
    EXPECT_EQ(values_of(run_on(*load_on(backend, {.artifact_path = artifact}), inputs).at("y")),
              (std::vector<double>{1, -2}));
  });
}

TEST(Kernels, OnnxRuntimeRefusesAnArtifactInAnotherProcessorsLayout) {
  on_backend("ort", [](Backend& backend) {
    SessionConfig config;
    set_model(config, convolution(float32, false), image(float32));
    const Path artifact = test_folder().new_path(".onnx");
    compile_on(backend, config, artifact);
    const std::string bytes(map_file(artifact).view());
    if (!contains(bytes, "ReorderOutput")) return;
    write_file(artifact, replace_all(bytes, "x86-64", "x99-64"));
    EXPECT_TRUE(
        throws<UnsupportedError>([&] { load_on(backend, {.artifact_path = artifact}); }, "x99-64"));
    EXPECT_TRUE(
        throws<UnsupportedError>([&] { load_on(backend, {.model_path = artifact}); }, "x99-64"));
  });
}

TEST(Kernels, OnnxRuntimeShowsWhatItLeftInOrWidenedToFp32) {
  on_backend("ort", [](Backend& backend) {
    EXPECT_EQ(
        profile(backend, convolution(float32, true), image(float32), "none").precisions("Conv"),
        Names{"fp32"});
#ifdef __x86_64__
    constexpr auto half = ElementType::float16;
    EXPECT_EQ(profile(backend, convolution(half, false), image(half)).precisions("Conv"),
              Names{"fp32"});
#endif
  });
}

TEST(Kernels, MatMulNBitsIsInt8WhereItsOutputsShowIt) {
  on_backend("ort", [](Backend& backend) {
    const TensorMap inputs = {{"x", noise({4, 64})}};
    const Profile exact = profile(backend, four_bit_product(0), inputs);
    const Profile fast = profile(backend, four_bit_product(4), inputs);
    const bool rounded = check_outputs(fast.outputs, exact.outputs).error.rel_l2 > 1e-4;
    EXPECT_EQ(exact.precisions("MatMulNBits"), Names{"fp32"});
    EXPECT_EQ(fast.precisions("MatMulNBits"), Names{rounded ? "int8" : "fp32"});
  });
}

// A profiler knows nodes by name alone, and names may be absent, repeated or need escaping.
TEST(Kernels, OnnxRuntimeKeepsOddNamesApartAndCountsSubgraphs) {
  on_backend("ort", [](Backend& backend) {
    const std::string odd = "a \"b\",\n\\c";
    const auto branch = std::make_shared<Graph>(Graph{.name = "branch",
                                                      .outputs = {declare("t", float32, {2})},
                                                      .nodes = {{"Neg", {"c"}, {"t"}, {}, odd}}});
    Model model = GraphBuilder("odd").finish();
    model.graph.inputs = {declare("x", float32, {2}), declare("if", ElementType::boolean, {})};
    model.graph.outputs = {declare("y", float32, {2})};
    model.graph.nodes = {{"Neg", {"x"}, {"a"}},
                         {"Neg", {"a"}, {"b"}},
                         {"Neg", {"b"}, {"c"}, {}, odd},
                         {"If", {"if"}, {"y"}, {{"then_branch", branch}, {"else_branch", branch}}}};
    const TensorMap inputs = {{"x", noise({2})},
                              {"if", make_int_tensor(ElementType::boolean, {}, Shape{1})}};
    const Profile found = profile(backend, model, inputs, "none");
    EXPECT_EQ(found.precisions("Neg"), Names(4, "fp32"));
    EXPECT_EQ(found.kernels.size(), 5);
    EXPECT_EQ(std::ranges::count(found.kernels, odd, &Kernel::name), 2);
  });
}

TEST(Kernels, ATraceWithUnescapedNamesLeavesOutItsFirstRunAndCountsNoTimeTwice) {
  const std::string odd = "say \"hi\",\n\\";
  const std::string end = "SequentialExecutor::Execute";
  const std::string trace = "[\n" + event("old", 1, 8, "Abs") + event("model_run", 0, 10) +
                            event(odd, 101, 1000, "Relu") + event("n", 2001, 200, "Neg") +
                            event(end, 2001, 200) + event("n", 2300, 300, "Neg") +
                            event(end, 2300, 300) + event("loop", 2000, 750, "Loop") +
                            event("model_run", 100, 3000) + event("cut", 4000, 5, "Abs") + "]\n";
  std::map<std::string, double> times;
  for (const Kernel& kernel : kernels_in_trace(trace, {})) times.emplace(kernel.name, kernel.ms);
  EXPECT_EQ(times, (std::map<std::string, double>{{odd, 1}, {"n", 0.5}, {"loop", 0.25}}));
  for (size_t size = 0; size < trace.size(); size += 7) {
    EXPECT_LE(kernels_in_trace(std::string_view(trace).substr(0, size), {}).size(), 3);
  }
}

TEST(Kernels, OneDisturbedRunDoesNotMoveAKernelsTime) {
  std::string trace;
  int start = 0;
  for (const int time : {9000, 3000, 100, 5000, 120}) {
    trace += event("n", start + 1, time, "Neg") + event("model_run", start, time + 2);
    start += 10000;
  }
  EXPECT_EQ(kernels_in_trace(trace, {}).at(0).ms, 0.12);
}

TEST(Kernels, AGpusNodesGetTheTimeOfTheWorkThatTheyLaunched) {
  constexpr int64_t origin = 1'700'000'000'000'000'000;
  std::string trace;
  TraceActivity activity{origin, {}};
  const auto on_gpu = [](const std::string& text) {
    return replace_all(text, "CPUExec", "CUDAExec");
  };
  for (const int run : {1000, 11000, 21000}) {
    const auto work = [&](int64_t launched_us, int64_t start_us, int64_t us) {
      const auto at = [&](int64_t time_us) { return origin + 1000 * (run + time_us); };
      activity.work.push_back({at(launched_us), at(start_us), at(start_us + us)});
    };
    trace += on_gpu(event("conv", run + 10, 20, "Conv") + event("view", run + 40, 2, "Reshape")) +
             event("shape", run + 50, 7, "Gather") + on_gpu(event("inner", run + 70, 10, "Neg")) +
             event("SequentialExecutor::Execute", run + 70, 10) +
             on_gpu(event("loop", run + 60, 40, "Loop")) + event("model_run", run, 110);
    work(-20, -10, 50);
    // They run long after their node has returned, and overlap by 100 us.
    work(15, 200, 1000);
    work(25, 1100, 500);
    work(75, 2000, 250);
    work(90, 3000, 30);
  }
  std::map<std::string, int64_t> times_us;
  for (const Kernel& kernel : kernels_in_trace(trace, {}, &activity))
    times_us.emplace(kernel.name, std::llround(1000 * kernel.ms));
  EXPECT_EQ(times_us, (std::map<std::string, int64_t>{{"conv", 1400},
                                                      {"view", 0},
                                                      {"shape", 7},
                                                      {"inner", 250},
                                                      {"loop", 30},
                                                      {"Transfers", 50}}));
}

TEST(Kernels, OnnxRuntimeSaysThatItLacksBf16) {
  on_backend("ort", [](Backend& backend) {
    Model model = convolution(ElementType::bfloat16, false);
    model.opsets[""] = 22;
    EXPECT_TRUE(throws<UnsupportedError>(
        [&] { profile(backend, model, image(ElementType::bfloat16)); }, "no bf16 kernels"));
  });
}

}  // namespace infermeter
