#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/backend.hpp"
#include "runtime/checks.hpp"
#include "runtime/gpu/gpu.hpp"
#include "runtime/locate.hpp"

#ifndef INFERMETER_NO_HEADERS
#include "backends/tvm/compiler.hpp"
#include "backends/tvm/session.hpp"
#endif

namespace infermeter {
namespace {

Capabilities tvm_capabilities() {
  return {.usual_gpu = "cuda",
          .artifact_extension = ".so",
          .compiles_ahead = true,
          .emits_source = true,
          .compiles_side_by_side = true,
          .needs_tuning = true};
}

#ifndef INFERMETER_NO_HEADERS
constexpr const char* default_arch = "sm_80";

struct TvmGpu {
  std::string name;
  std::string driver;
  int64_t capability = 0;  // 86 for compute capability 8.6
  Path runtime_folder;     // that of the CUDA runtime library
};

// What the wheel's CUDA runtime is linked to.
constexpr RuntimePackage cudart{"tvm", "nvidia-cuda-runtime", "nvidia/cu13/lib", "libcudart.so.13"};

// From the driver's cuda.h, and from TVM's device_api.h.
constexpr int capability_major = 75;
constexpr int capability_minor = 76;
constexpr int device_exists = 0;

Library load_driver() {
  if (const auto driver = Library::try_load("libcuda.so.1")) return *driver;
  throw UnsupportedError(
      "there is no NVIDIA driver (libcuda.so.1 did not load); install one, or pass --device cpu");
}

template <class... Arguments>
void ask(const Library& driver, const char* function, Arguments... arguments) {
  const int status = driver.function<int(Arguments...)>(function)(arguments...);
  if (status == 0) return;
  const char* reason = nullptr;
  driver.function<int(int, const char**)>("cuGetErrorString")(status, &reason);
  throw UnsupportedError(fmt::format(
      "the NVIDIA driver has no usable GPU ({}: {}); check nvidia-smi, or pass --device cpu",
      function, reason != nullptr ? reason : fmt::format("error {}", status)));
}

TvmGpu describe_gpu(int64_t index) {
  const Library driver = load_driver();
  int count = 0;
  ask(driver, "cuInit", 0U);
  ask(driver, "cuDeviceGetCount", &count);
  if (index < 0 || index >= count) {
    throw UnsupportedError(fmt::format("there is no GPU {}: the driver shows {}, counted from 0",
                                       index, plural(count, "GPU")));
  }
  int device = 0;
  int major = 0;
  int minor = 0;
  int cuda = 0;
  std::array<char, 256> name{};
  ask(driver, "cuDeviceGet", &device, static_cast<int>(index));
  ask(driver, "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  ask(driver, "cuDeviceGetAttribute", &major, capability_major, device);
  ask(driver, "cuDeviceGetAttribute", &minor, capability_minor, device);
  ask(driver, "cuDriverGetVersion", &cuda);
  return {name.data(), describe_driver(GpuApi::cuda, cuda), major * 10 + minor, {}};
}

// A build of the user's own may need another CUDA runtime, which the system's loader then finds.
Path load_cudart() {
  try {
    return load_runtime(cudart, "").path().parent_path();
  } catch (const UnsupportedError&) {
    return {};
  }
}

// Loads TVM's CUDA runtime and tries one GPU.
TvmGpu open_tvm_gpu(const TvmApi& api, int64_t index) {
  TvmGpu gpu = describe_gpu(index);
  gpu.runtime_folder = load_cudart();
  try {
    const Library runtime(api.library().parent_path() / "libtvm_runtime_cuda.so");
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(
        fmt::format("TVM's CUDA runtime did not load ({}); run `pip install apache-tvm {}`",
                    error.what(), cudart.wheel));
  }
  const TvmValue exists =
      api.call("runtime.GetDeviceAttr", {tvm_int(kDLCUDA), tvm_int(index), tvm_int(device_exists)});
  if (exists.any.v_int64 == 0) {
    throw UnsupportedError(fmt::format(
        "TVM's CUDA runtime cannot use the {} with driver {}; install a driver for CUDA 13",
        gpu.name, gpu.driver));
  }
  return gpu;
}

void check_supported(const SessionConfig& config) {
  if (config.device != "cpu" && config.device != "cuda") {
    throw UnsupportedError(
        fmt::format("infermeter cannot run tvm on {}; pass --device cpu or cuda", config.device));
  }
  if (config.device == "cuda" && config.gpu.cuda_graph) {
    throw UnsupportedError("infermeter captures no CUDA graph with TVM; run it without one");
  }
  if (config.device == "cuda" && config.streams > 1) {
    throw UnsupportedError(
        "TVM puts every call on one CUDA stream; drop --streams, or use --backend ort");
  }
}

std::vector<std::string> release_of(const std::string& version) {
  std::vector<std::string> numbers = split(version, ".");
  numbers.resize(2);
  return numbers;
}

// The virtual machine's built-in functions change between releases, and its format does not say so.
void check_made_for(const TvmArtifact& artifact, const SessionConfig& config,
                    const std::string& version) {
  if (artifact.device != config.device) {
    throw UnsupportedError(fmt::format("{} was compiled for {}; pass --device {}",
                                       quote(config.artifact_path), artifact.device,
                                       artifact.device));
  }
  if (!version.empty() && release_of(artifact.version) != release_of(version)) {
    throw UnsupportedError(fmt::format("{} was made by TVM {}, but this is {}; compile it again",
                                       quote(config.artifact_path), artifact.version, version));
  }
}

// The library holds machine code, which runs on later minor versions of its architecture only.
void check_runs_on(const TvmArtifact& artifact, const SessionConfig& config, const TvmGpu& gpu) {
  const int64_t needed = compute_capability(artifact.processor).value_or(0);
  if (needed / 10 == gpu.capability / 10 && needed <= gpu.capability) return;
  throw UnsupportedError(fmt::format("{} was compiled for {}, but the {} is sm_{}; compile it here",
                                     quote(config.artifact_path), artifact.processor, gpu.name,
                                     gpu.capability));
}

class TvmBackend final : public Backend {
 public:
  std::string_view name() const override { return "tvm"; }
  Capabilities capabilities() const override { return tvm_capabilities(); }

  Probe probe(const RuntimeSettings& settings) override {
    load(settings);
    Probe found{
        .version = identity_.runtime_version,
        .library = identity_.library,
        .devices = {"cpu"},
        .bad_options = unknown_options(name(), settings, {"trials", "database", "mcpu", "arch"})};
    if (!settings.op_libraries.empty())
      found.bad_options.emplace_back("tvm loads no operator library; drop its --op-library");
    try {
      read_tvm_options(settings);
    } catch (const InputError& error) {
      found.bad_options.emplace_back(error.what());
    }
    if (has_gpu()) found.devices.emplace_back("cuda");
    return found;
  }

  std::string check_device(const SessionConfig& config) override {
    load(config.runtime);
    check_supported(config);
    std::string schedules = stored_schedules(read_tvm_options(config.runtime));
    if (config.device == "cpu") return schedules;
    const TvmGpu gpu = open_tvm_gpu(*api_, config.gpu.index);
    return fmt::format("{}, sm_{} {}", gpu.name, gpu.capability, schedules);
  }

  void compile(const SessionConfig& config, const CompileTargets& targets) override {
    load(config.runtime);
    check_supported(config);
    TvmOptions options = read_tvm_options(config.runtime);
    TvmGpu gpu;
    if (config.device == "cuda" && targets.artifact.empty()) {
      options.trials = 0;  // there is no GPU to try them on
      if (options.arch.empty()) options.arch = default_arch;
    } else if (config.device == "cuda") {
      gpu = open_tvm_gpu(*api_, config.gpu.index);
      if (options.arch.empty()) options.arch = fmt::format("sm_{}", gpu.capability);
    }
    compile_with_tvm(api_->library(), gpu.runtime_folder, config, options, targets);
  }

  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    load(config.runtime);
    check_supported(config);
    if (config.artifact_path.empty()) throw UnsupportedError("TVM loads only what it has compiled");
    const TvmArtifact artifact = read_tvm_artifact(config.artifact_path);
    check_made_for(artifact, config, api_->version());
    Effective effective = identity_;
    if (config.device == "cuda") {
      const TvmGpu gpu = open_tvm_gpu(*api_, config.gpu.index);
      check_runs_on(artifact, config, gpu);
      effective.gpu = gpu.name;
      effective.driver = gpu.driver;
    }
    return make_tvm_session(*api_, artifact, std::move(effective), config);
  }

 private:
  void load(const RuntimeSettings& settings) {
    if (api_) return;
    const std::string version = api_.emplace(settings.library).version();
    identity_.runtime_version = version.empty() ? "unknown" : version;
    identity_.library = api_->library();
  }

  bool has_gpu() const {
    try {
      open_tvm_gpu(*api_, 0);
      return true;
    } catch (const UnsupportedError&) {
      return false;
    }
  }

  Effective identity_;
  std::optional<TvmApi> api_;
};
#endif

}  // namespace

std::unique_ptr<Backend> make_tvm_backend() {
#ifdef INFERMETER_NO_HEADERS
  return make_missing_backend(
      "tvm", tvm_capabilities(),
      "this build has no TVM; run `pip install apache-tvm` and build again");
#else
  return std::make_unique<TvmBackend>();
#endif
}

}  // namespace infermeter
