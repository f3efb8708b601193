#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backends/tensorrt/engine.hpp"
#include "base/error.hpp"
#include "base/scratch.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "runtime/checks.hpp"
#include "runtime/gpu/gpu_runtime.hpp"

namespace infermeter {
namespace {

// In self_test.onnx, `y` is max(2x + 1, 0). `where` is NonZero(x), whose size the data decides, so
// it takes the output allocator.
struct KnownAnswer {
  std::vector<float> x;
  std::vector<float> y;
  std::vector<int64_t> where;
};

void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw RunError(otherwise);
}

// Small whole numbers are exact on any GPU, so nothing is allowed for rounding.
void check_answer(Session& session, const KnownAnswer& known) {
  const Shape shape = {std::ssize(known.x) / 2, 2};
  session.set_inputs({{"x", make_float_tensor(shape, known.x)}});
  session.run();
  TensorMap outputs = session.outputs();
  expect(identical(outputs["y"], make_float_tensor(shape, known.y)), "it computed wrong values");
  expect(outputs["where"].shape == Shape{2, std::ssize(known.where) / 2} &&
             to_ints(outputs["where"]) == known.where,
         "an output whose size the data decides was wrong");
}

void check_engine(Session& session) {
  expect(session.effective().precision == "fp32", "the engine lost its name");
  const auto [inputs, outputs] = session.signature();
  expect(inputs.size() == 1 && inputs[0].shape == Shape{-1, 2} && outputs.size() == 2,
         "the engine's inputs and outputs were not those of the network");
  check_answer(session, {{0, 3}, {1, 7}, {0, 1}});
  check_answer(session, {{-2, 0, 1, 4, 0, 5}, {0, 1, 3, 9, 1, 11}, {0, 1, 1, 2, 0, 0, 1, 1}});
  const std::vector<Kernel> layers = session.kernels();
  const auto is_timed = [](const Kernel& layer) {
    return std::isfinite(layer.ms) && layer.ms >= 0;
  };
  expect(!layers.empty() && std::ranges::all_of(layers, is_timed), "it did not time its layers");
}

// Builds, loads, runs and profiles a tiny network whose outputs are known, since no compiler has
// checked the declarations against this library. Throws RunError when an answer is wrong, and
// UnsupportedError when a part of TensorRT is missing.
void run_self_test(trt::Api& api, int64_t gpu) {
  // A library that is missing has a remedy of its own.
  api.load_plugins({});
  api.load_beside("nvonnxparser");

  Scratch scratch;
  // The lowest level spares the builder its search for fast kernels.
  const SessionConfig config{
      .runtime = {.options = {{"optimization_level", "0"}, {"workspace_mb", "64"}}},
      .model_path = scratch.new_path(".onnx"),
      .artifact_path = scratch.new_path(".engine"),
      .gpu = {.index = gpu},
      .profile = true,
      .shape_ranges = {{"x", {{1, 2}, {2, 2}, {3, 2}}}}};
  write_file(config.model_path, self_test_files().at("self_test.onnx"));
  try {
    trt::build_engine(api, config, config.artifact_path);
    check_engine(*trt::load_session(api, config));
  } catch (const std::runtime_error& error) {
    throw RunError(fmt::format(
        "TensorRT {} failed infermeter's self-test on a tiny network ({}); see that it suits this "
        "GPU and its driver, try another release, or use --backend ort",
        api.identity().runtime_version, one_line(error.what())));
  }
}

class TensorRtBackend final : public Backend {
 public:
  std::string_view name() const override { return "tensorrt"; }
  Capabilities capabilities() const override {
    return {.default_device = "cuda",
            .devices = {{"cuda", {.gpu_flags = {"--cuda-graph", "--tf32"}}}},
            .artifact_extension = ".engine",
            // trtexec takes any name, and these are in common use.
            .other_extensions = {".plan", ".trt"},
            .compiles_ahead = true,
            .takes_shape_ranges = true};
  }

  Probe probe(const RuntimeSettings& settings) override {
    const Effective& identity = api(settings).identity();
    load_gpu_runtime(GpuApi::cuda);
    return {
        .version = identity.runtime_version,
        .library = identity.library,
        .devices = {"cuda"},
        .bad_options = unknown_options(name(), settings, {"optimization_level", "workspace_mb"})};
  }

  std::string check_device(const SessionConfig& config) override {
    if (config.device != "cuda") {
      throw UnsupportedError(
          fmt::format("tensorrt has no device {}; pass --device cuda", quote(config.device)));
    }
    trt::Api& tensorrt = api(config.runtime);
    const DeviceInfo gpu = open_gpu(GpuApi::cuda, config.gpu.index)->info();
    run_self_test(tensorrt, config.gpu.index);
    return artifact_key(gpu) + (config.gpu.tf32 ? " tf32" : "");
  }

  void compile(const SessionConfig& config, const CompileTargets& targets) override {
    trt::build_engine(api(config.runtime), config, targets.artifact);
  }

  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    return trt::load_session(api(config.runtime), config);
  }

 private:
  trt::Api& api(const RuntimeSettings& settings) {
    if (!api_) api_.emplace(trt::find_library(settings.library));
    return *api_;
  }

  std::optional<trt::Api> api_;
};

}  // namespace

std::unique_ptr<Backend> make_tensorrt_backend() { return std::make_unique<TensorRtBackend>(); }

}  // namespace infermeter
