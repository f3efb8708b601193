// What every back end must do, on its default device. INFERMETER_TEST_DEVICES, such as
// `migraphx:ref,ort:cuda`, names the devices instead, and then one that is missing is a failure.
// The runtimes that ./dev installs must be there in any case.
// The cases of `backends --check` come first; the rest are about refusals and artifacts.

#include <cmath>
#include <cstdlib>

#include "backends/isolated.hpp"
#include "base/host.hpp"
#include "base/writing.hpp"
#include "commands/conformance/cases.hpp"
#include "commands/conformance/check.hpp"
#include "graph/core/builder.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

using Values = std::vector<double>;

std::string named_devices() {
  const char* named = std::getenv("INFERMETER_TEST_DEVICES");
  return named != nullptr ? std::string(trim(named)) : "";
}

std::vector<std::string> targets() {
  if (!named_devices().empty()) return split(replace_all(named_devices(), " ", ""), ",");
  std::vector<std::string> names;
  for (const auto& backend : builtin_backends()) {
    if (backend->capabilities().is_offered) names.emplace_back(backend->name());
  }
  return names;
}

// What each may answer with `unsupported`: cases of the check, and tests of this file.
const std::map<std::string, std::set<std::string>> may_decline = {
    {"tvm:cpu", {"ReturnsOutputsThatTheDataSizes"}},
    {"tvm:cuda", {"ReturnsOutputsThatTheDataSizes", "cuda_graph", "streams"}},
    {"ort:webgpu", {"device_time", "transfers"}},
    {"tensorrt:cuda", {"CarriesInt8"}},
    {"migraphx:ref", {"ReturnsOutputsThatTheDataSizes"}},
    {"migraphx:cpu", {"ReturnsOutputsThatTheDataSizes"}},
    {"migraphx:rocm", {"ReturnsOutputsThatTheDataSizes"}},
};

// Most tests share this model, since a compiler takes seconds over each.
Model relu() {
  GraphBuilder b("relu");
  b.output(b.add("Relu", {b.input("x", float32, {-1, 2})}), "y", float32, {-1, 2});
  return b.finish();
}

TensorMap relu_inputs() { return {{"x", floats({3, 2}, {1, -2, 3, -4, 5, -6})}}; }
const Values relu_outputs = {1, 0, 3, 0, 5, 0};

Model accumulator() {
  GraphBuilder b("accumulator");
  const std::string x = b.input("x", float32, {2});
  const std::string sum = b.input("sum", float32, {2});
  b.output(b.add("Add", {x, sum}), "next", float32, {2});
  b.output(b.add("Concat", {x, sum}, {{"axis", int64_t{0}}}), "both", float32, {4});
  b.output(b.add("Cast", {x}, {{"to", int64_t{6}}}), "whole", ElementType::int32, {2});
  return b.finish();
}

TensorMap accumulator_inputs() {
  return {{"x", floats({2}, {1, 2})}, {"sum", floats({2}, {10, 20})}};
}

class Conformance : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const size_t colon = GetParam().find(':');
    config_.backend = GetParam().substr(0, colon);
    traits_ = builtin_backend(config_.backend)->capabilities();
    config_.device = colon == std::string::npos ? std::string(traits_.default_device)
                                                : GetParam().substr(colon + 1);
    static std::map<std::string, Ending> checked;
    if (!checked.contains(GetParam())) {
      checked[GetParam()] = attempt([&] {
        backend_->probe({});
        backend_->check_device(config_);
      });
    }
    const Ending& found = checked.at(GetParam());
    if (found.status == Status::unsupported && named_devices().empty() &&
        !is_pinned(config_.backend))
      GTEST_SKIP() << found.reason;
    ASSERT_TRUE(ended_well(found));
  }

  Ending attempt(const std::function<void()>& body) {
    return run_isolated(config_.backend, [&](Backend& backend) {
      backend_ = &backend;
      body();
    });
  }

  void require(const std::function<void()>& body) {
    const Ending ending = attempt(body);
    const std::string test =
        split(testing::UnitTest::GetInstance()->current_test_info()->name(), "/").front();
    if (ending.status == Status::unsupported && is_declinable(test))
      GTEST_SKIP() << "unsupported: " << ending.reason;
    EXPECT_TRUE(ended_well(ending));
  }

  /// Compiles a model, unless an earlier test did.
  Path artifact_of(const Model& model, const TensorMap& inputs) {
    set_model(config_, model, inputs);
    config_.artifact_path.clear();
    const std::string name =
        GetParam() + "-" + model.graph.name + std::string(traits_.artifact_extension);
    Path artifact = test_folder().folder() / replace_all(name, ":", "-");
    if (!std::filesystem::exists(artifact)) {
      const Path unfinished = test_folder().folder() / ("new-" + artifact.filename().string());
      compile_on(*backend_, config_, unfinished);
      std::filesystem::rename(unfinished, artifact);
    }
    return artifact;
  }

  std::unique_ptr<Session> load(const Model& model, const TensorMap& inputs) {
    set_model(config_, model, inputs);
    if (traits_.compiles_ahead) config_.artifact_path = artifact_of(model, inputs);
    return load_on(*backend_, config_);
  }

  /// As `bench` loads a file that it knows nothing of.
  std::unique_ptr<Session> load_artifact(const Path& artifact) {
    return load_on(
        *backend_,
        {.backend = config_.backend, .artifact_path = artifact, .device = config_.device});
  }

  RuntimesSettings runtimes_settings() const {
    return {.backends = {config_.backend}, .capabilities = {{config_.backend, traits_}}};
  }

  bool on_cpu() const { return config_.device == "cpu"; }
  bool is_declinable(const std::string& name) const {
    const auto listed = may_decline.find(config_.backend + ":" + config_.device);
    return listed != may_decline.end() && listed->second.contains(name);
  }

  Backend* backend_ = nullptr;  // inside `attempt`
  Capabilities traits_;
  SessionConfig config_;
};

}  // namespace

TEST_P(Conformance, PassesTheCasesOfTheProductsCheck) {
  Runtimes runtimes(runtimes_settings());
  const DeviceCheck check = check_backends(runtimes, {{config_.backend}, {config_.device}}).at(0);
  EXPECT_EQ(check.outcome(), Outcome::passed) << check.reason;
  for (const CaseResult& result : check.cases) {
    if (result.outcome == Outcome::unsupported && is_declinable(result.name)) continue;
    EXPECT_EQ(result.outcome, Outcome::passed) << result.name << ": " << result.detail;
  }
}

// The check loads these on GPUs only, so a fault in them would otherwise show nowhere else.
TEST_P(Conformance, ComputesTheGraphsThatTheCheckTimes) {
  Runtimes runtimes(runtimes_settings());
  GraphRunner runner(runtimes, config_);
  const std::vector<KnownGraph> graphs = {product_graph(128), upload_graph()};
  runner.compile(graphs);
  for (const KnownGraph& graph : graphs) {
    runner.load(graph);
    EXPECT_NO_THROW(expect_right_call(runner, graph)) << graph.name();
  }
}

TEST_P(Conformance, NamesItsVersionAndDevices) {
  require([&] {
    const Probe probe = backend_->probe({});
    EXPECT_TRUE(parse_int(split(probe.version, ".").front())) << probe.version;
    EXPECT_TRUE(std::filesystem::exists(probe.library));
    EXPECT_FALSE(probe.devices.empty());
  });
}

TEST_P(Conformance, RefusesADeviceThatItDoesNotKnow) {
  require([&] {
    config_.device = "abacus";
    EXPECT_TRUE(throws<UnsupportedError>([&] { backend_->check_device(config_); }, "abacus"));
  });
}

TEST_P(Conformance, ReadsItsThreadsBack) {
  if (!on_cpu()) GTEST_SKIP() << "threads do not apply";
  for (int64_t threads = 1; threads <= std::min(default_threads(allowed_cpus()), 2); ++threads) {
    config_.threads = threads;
    require([&] {
      const int64_t used = load(relu(), relu_inputs())->effective().threads;
      // A compiler may have made no parallel loop.
      EXPECT_TRUE(used == threads || (traits_.compiles_ahead && used == 1)) << used;
    });
  }
}

// The product's cases leave it out, since TensorRT takes int8 only with a scale.
TEST_P(Conformance, CarriesInt8) {
  require([&] {
    constexpr auto int8 = ElementType::int8;
    GraphBuilder b("int8");
    b.output(b.add("Identity", {b.input("x", int8, {3})}), "y", int8, {3});
    const TensorMap inputs = {{"x", make_int_tensor(int8, {3}, Shape{1, 0, -100})}};
    EXPECT_TRUE(identical(run_on(*load(b.finish(), inputs), inputs).at("y"), inputs.at("x")));
  });
}

TEST_P(Conformance, TakesScalarsOddNamesAndUnusedInputs) {
  require([&] {
    GraphBuilder b("names");
    const std::string sum =
        b.add("Add", {b.input("gpu_0/x:0", float32, {2}), b.input("=1", float32, {})});
    b.input("unused", float32, {1});
    b.output(b.add("Neg", {sum}), "z", float32, {2});
    b.output(sum, "a,b=c", float32, {2});
    const TensorMap inputs = {
        {"gpu_0/x:0", floats({2}, {1, 2})}, {"=1", floats({}, {10})}, {"unused", noise({1})}};
    const TensorMap outputs = run_on(*load(b.finish(), inputs), inputs);
    EXPECT_EQ(values_of(outputs.at("a,b=c")), (Values{11, 12}));
    EXPECT_EQ(values_of(outputs.at("z")), (Values{-11, -12}));
  });
}

TEST_P(Conformance, ReturnsOutputsThatTheDataSizes) {
  require([&] {
    GraphBuilder b("data");
    b.output(b.add("NonZero", {b.input("x", float32, {4})}), "y", ElementType::int64, {1, -1});
    const TensorMap inputs = {{"x", floats({4}, {0, 1, 0, 1})}};
    const auto session = load(b.finish(), inputs);
    EXPECT_EQ(to_ints(run_on(*session, inputs).at("y")), (Shape{1, 3}));
    EXPECT_EQ(to_ints(run_on(*session, {{"x", floats({4}, {1, 1, 1, 0})}}).at("y")),
              (Shape{0, 1, 2}));
  });
}

TEST_P(Conformance, AnUnknownOperatorIsUnsupportedAndNamed) {
  require([&] {
    Model model = relu();
    model.graph.name = "mystery";
    model.graph.nodes[0].op = "Mystery";
    model.graph.nodes[0].domain = "org.example";
    model.opsets["org.example"] = 1;
    EXPECT_TRUE(throws<UnsupportedError>([&] { load(model, relu_inputs()); }, "Mystery"));
  });
}

TEST_P(Conformance, AWrongShapeFailsAndTheSessionLivesOn) {
  require([&] {
    const auto session = load(relu(), relu_inputs());
    EXPECT_TRUE(throws<RunError>([&] { run_on(*session, {{"x", noise({3, 3})}}); }, "x"));
    EXPECT_EQ(values_of(run_on(*session, relu_inputs()).at("y")), relu_outputs);
  });
}

TEST_P(Conformance, StateOfAnotherSizeOrTypeIsUnsupported) {
  require([&] {
    for (const char* output : {"both", "whole"}) {
      config_.state = {{"sum", output}};
      EXPECT_TRUE(throws<UnsupportedError>(
          [&] { run_on(*load(accumulator(), accumulator_inputs()), accumulator_inputs()); },
          output));
    }
  });
}

TEST_P(Conformance, AProfiledSessionIsRightAndItsKernelsAreNamed) {
  require([&] {
    config_.profile = true;
    const auto session = load(relu(), relu_inputs());
    EXPECT_EQ(values_of(run_on(*session, relu_inputs()).at("y")), relu_outputs);
    for (const Kernel& kernel : session->kernels()) {
      EXPECT_FALSE(kernel.name.empty());
      EXPECT_GE(kernel.ms, 0);
      EXPECT_TRUE(kernel.precision.empty() || kernel.precision == "fp32") << kernel.precision;
    }
  });
}

TEST_P(Conformance, AnArtifactRunsByItselfAndTellsItsSignature) {
  if (traits_.artifact_extension.empty()) GTEST_SKIP() << "it saves no artifact";
  require([&] {
    const Path moved = test_folder().new_path(traits_.artifact_extension);
    std::filesystem::copy_file(artifact_of(relu(), relu_inputs()), moved,
                               std::filesystem::copy_options::overwrite_existing);
    std::filesystem::remove(config_.model_path);
    const auto session = load_artifact(moved);
    const Signature signature = session->signature();
    ASSERT_EQ(signature.inputs.size(), 1);
    ASSERT_EQ(signature.outputs.size(), 1);
    EXPECT_EQ(signature.inputs[0].name, "x");
    for (const Port& port : {signature.inputs[0], signature.outputs[0]}) {
      EXPECT_EQ(port.type, float32);
      EXPECT_EQ(port.shape, (Shape{3, 2}));
    }
    // Some formats keep no output names.
    EXPECT_EQ(values_of(run_on(*session, relu_inputs()).at(signature.outputs[0].name)),
              relu_outputs);
  });
}

TEST_P(Conformance, ADamagedOrForeignArtifactIsRefusedByName) {
  if (traits_.artifact_extension.empty()) GTEST_SKIP() << "it saves no artifact";
  require([&] {
    const std::string whole(map_file(artifact_of(relu(), relu_inputs())).view());
    const Path bad = test_folder().folder() / ("bad" + std::string(traits_.artifact_extension));
    for (const std::string& bytes :
         {whole.substr(0, whole.size() / 5), whole.substr(whole.size() / 2), std::string(),
          std::string(noise({1024}).bytes.view()), std::string(map_file("/bin/sh").view())}) {
      write_file(bad, bytes);
      EXPECT_TRUE(throws<std::runtime_error>([&] { load_artifact(bad); }, bad.filename().string()))
          << bytes.size() << " bytes";
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Backends, Conformance, testing::ValuesIn(targets()),
                         [](const auto& test) { return replace_all(test.param, ":", "_"); });

}  // namespace infermeter
