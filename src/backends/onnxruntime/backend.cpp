#include <fmt/format.h>

#include "backends/onnxruntime/artifact.hpp"
#include "backends/onnxruntime/load.hpp"
#include "backends/onnxruntime/options.hpp"
#include "backends/onnxruntime/providers.hpp"
#include "backends/onnxruntime/session.hpp"
#include "backends/onnxruntime/trial.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

class OnnxRuntimeBackend final : public Backend {
 public:
  std::string_view name() const override { return "ort"; }
  Capabilities capabilities() const override {
    return {
        .usual_gpu = "cuda",
        .devices = {{"cuda",
                     {.gpu_flags = {"--cuda-graph", "--channels-last", "--tf32"},
                      .emulates_int8 = true}},
                    {"tensorrt", {.gpu_flags = {"--cuda-graph", "--tf32"}, .builds_engines = true}},
                    {"migraphx", {.builds_engines = true}}},
        .fixes_shapes = false,
        .artifact_extension = ".onnx",
        .int8 = Int8Kernels::integer_only,
        .names_missing_kernels = true};
  }

  Probe probe(const RuntimeSettings& settings) override {
    const OnnxRuntime& runtime = load(settings);
    Probe found{runtime.version, runtime.library.path(), {"cpu"}, {}};
    found.layout = host_layout();
    find_devices(runtime, settings, found);
    // The runtime accepts any key in silence, but it cannot act on one that it does not contain.
    for (const auto& [key, value] : settings.options) {
      if (is_session_entry(key) && !contains(map_file(found.library).view(), key + '\0')) {
        found.warnings.push_back(
            fmt::format("ONNX Runtime {} does not seem to know the option {}; check its spelling",
                        found.version, quote(key)));
      }
    }
    return found;
  }

  std::string check_device(const SessionConfig& config) override try {
    return try_device(load(config.runtime), config);
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  void compile(const SessionConfig& config, const CompileTargets& targets) override try {
    save_optimised_graph(load(config.runtime), config, targets.artifact);
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    return make_onnxruntime_session(load(config.runtime), config);
  }

 private:
  const OnnxRuntime& load(const RuntimeSettings& settings) {
    if (!runtime_) runtime_.emplace(load_onnxruntime(settings.library));
    return *runtime_;
  }

  std::optional<OnnxRuntime> runtime_;
};

}  // namespace

std::unique_ptr<Backend> make_onnxruntime_backend() {
  return std::make_unique<OnnxRuntimeBackend>();
}

}  // namespace infermeter
