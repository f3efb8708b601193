#include "backends/onnxruntime/backend.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "backends/onnxruntime/artifact.hpp"
#include "backends/onnxruntime/load.hpp"
#include "backends/onnxruntime/options.hpp"
#include "backends/onnxruntime/session.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

constexpr RuntimePackage package{"ort", "onnxruntime", "onnxruntime/capi", "libonnxruntime.so"};
// Every call made here is in this version of the API.
constexpr int64_t oldest_minor_version = 17;

class OnnxRuntimeBackend final : public Backend {
 public:
  std::string_view name() const override { return package.backend; }
  BackendTraits traits() const override { return {.artifact_extension = ".onnx"}; }

  Probe probe(const RuntimeSettings& settings) override {
    load(settings);
    Probe found{identity_.runtime_version, identity_.library, {"cpu"}, {}};
    // The runtime accepts any key in silence, but it cannot act on one that it does not contain.
    for (const auto& [key, value] : settings.options) {
      if (!is_named_onnxruntime_option(key) &&
          !contains(map_file(identity_.library).view(), key + '\0')) {
        found.warnings.push_back(
            fmt::format("ONNX Runtime {} does not seem to know the option {}; check its spelling",
                        found.version, quote(key)));
      }
    }
    return found;
  }

  void compile(const SessionConfig& config, const CompileTargets& targets) override try {
    load(config.runtime);
    save_optimised_model(*environment_, config, targets.artifact);
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    load(config.runtime);
    return make_onnxruntime_session(*environment_, identity_, config);
  }

 private:
  void load(const RuntimeSettings& settings) {
    if (environment_) return;
    // The Linux wheel of 1.32 uploads usage events, from a thread that would run beside the timing.
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    const Library library = load_runtime(package, settings.library);
    const OrtApiBase* base = library.function<decltype(OrtGetApiBase)>("OrtGetApiBase")();
    identity_.runtime_version = base->GetVersionString();
    identity_.library = library.path();

    // GetApi returns null for a version above the library's own.
    const auto parts = split(identity_.runtime_version, ".");
    const int64_t minor = parts.size() > 1 ? parse_int(parts[1]).value_or(0) : 0;
    const OrtApi* api = minor < oldest_minor_version
                            ? nullptr
                            : base->GetApi(std::min<uint32_t>(ORT_API_VERSION, minor));
    if (api == nullptr) {
      throw UnsupportedError(fmt::format("ONNX Runtime {} is too old; install 1.{} or later",
                                         identity_.runtime_version, oldest_minor_version));
    }
    Ort::InitApi(api);
    environment_.emplace(ORT_LOGGING_LEVEL_FATAL, "infermeter").DisableTelemetryEvents();
  }

  Effective identity_;
  std::optional<Ort::Env> environment_;  // even an empty one calls the library when it is destroyed
};

}  // namespace

std::unique_ptr<Backend> make_onnxruntime_backend() {
  return std::make_unique<OnnxRuntimeBackend>();
}

}  // namespace infermeter
