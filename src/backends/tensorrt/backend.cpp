#include <fmt/format.h>

#include "backends/tensorrt/build.hpp"
#include "backends/tensorrt/self_test.hpp"
#include "backends/tensorrt/session.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/checks.hpp"
#include "runtime/gpu/gpu_runtime.hpp"

namespace infermeter {
namespace {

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
    return {identity.runtime_version,
            identity.library,
            {"cuda"},
            unknown_options(name(), settings, {"optimization_level", "workspace_mb"})};
  }

  std::string check_device(const SessionConfig& config) override {
    if (config.device != "cuda") {
      throw UnsupportedError(
          fmt::format("tensorrt has no device {}; pass --device cuda", quote(config.device)));
    }
    trt::Api& tensorrt = api(config.runtime);
    const DeviceInfo gpu = open_gpu(GpuApi::cuda, config.gpu.index)->info();
    trt::run_self_test(tensorrt, config.gpu.index);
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
