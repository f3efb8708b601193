#include "backends/onnxruntime/runtime.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

constexpr RuntimePackage package{"ort", "onnxruntime", "onnxruntime/capi", "libonnxruntime.so"};
// Every call made here is in this version of the API, or looks at the version first.
constexpr int64_t oldest_minor_version = 17;

}  // namespace

OnnxRuntime load_onnxruntime(const std::string& named) {
  // The Linux wheel of 1.32 uploads usage events, from a thread that would run beside the timing.
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  const Library library = load_runtime(package, named);
  const OrtApiBase* base = library.function<decltype(OrtGetApiBase)>("OrtGetApiBase")();
  const std::string version = base->GetVersionString();

  // GetApi returns null for a version above the library's own.
  const auto parts = split(version, ".");
  const int64_t minor = parts.size() > 1 ? parse_int(parts[1]).value_or(0) : 0;
  const OrtApi* api = minor < oldest_minor_version
                          ? nullptr
                          : base->GetApi(std::min<uint32_t>(ORT_API_VERSION, minor));
  if (api == nullptr) {
    throw UnsupportedError(fmt::format("ONNX Runtime {} is too old; install 1.{} or later", version,
                                       oldest_minor_version));
  }
  Ort::InitApi(api);
  Ort::Env environment(ORT_LOGGING_LEVEL_FATAL, "infermeter");
  environment.DisableTelemetryEvents();
  return {library, version, minor, std::move(environment)};
}

}  // namespace infermeter
