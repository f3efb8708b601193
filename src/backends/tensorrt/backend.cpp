#include "backends/tensorrt/backend.hpp"

#include <fmt/format.h>

#include <ranges>

#include "backends/tensorrt/module.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "device/gpu_runtime.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

namespace fs = std::filesystem;

constexpr RuntimePackage package{"tensorrt", "tensorrt", "tensorrt_libs", "libnvinfer.so"};
constexpr std::string_view build_remedy = "build infermeter with TENSORRT_INCLUDE_DIR at";

// The modules lie in the same place beside the program in a build folder and once installed.
std::map<int64_t, Path> modules_by_major() {
  std::error_code error;
  const Path prefix = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  std::map<int64_t, Path> modules;
  for (const Path& file : list_folder(prefix / "lib/infermeter")) {
    const auto parts = split(file.filename().string(), "-.");
    if (parts.size() != 3 || parts[0] != "tensorrt") continue;
    if (const auto major = parse_int(parts[1])) modules[*major] = file;
  }
  return modules;
}

Library load_nvinfer(const std::string& named, const std::map<int64_t, Path>& modules) {
  try {
    return load_runtime(package, named);
  } catch (const UnsupportedError&) {
    if (!named.empty()) throw;
    // A system without the development files has the versioned name only.
    for (const int64_t major : modules | std::views::keys | std::views::reverse) {
      const std::string file = fmt::format("{}.{}", package.library, major);
      try {
        return Library(file);
      } catch (const UnsupportedError& error) {
        // The loader's message begins with what it could not open, which may be a dependency.
        if (!std::string_view(error.what()).starts_with(file)) throw;
      }
    }
    throw;
  }
}

class TensorRtBackend final : public Backend {
 public:
  std::string_view name() const override { return package.backend; }
  BackendTraits traits() const override {
    return {.default_device = "cuda", .artifact_extension = ".engine", .compiles_ahead = true};
  }

  Probe probe(const RuntimeSettings& settings) override {
    load(settings);
    load_gpu_runtime(GpuApi::cuda);
    Probe probe{identity_.runtime_version, identity_.library, {"cuda"}, {}};
    for (const auto& [key, value] : settings.options) {
      if (key == "optimization_level" || key == "workspace_mb") continue;
      probe.warnings.push_back(fmt::format(
          "tensorrt has no option {}, only optimization_level and workspace_mb", quote(key)));
    }
    return probe;
  }

  std::string check_device(const SessionConfig& config) override {
    if (config.device != "cuda") {
      throw UnsupportedError(
          fmt::format("tensorrt has no device {}; pass --device cuda", quote(config.device)));
    }
    load(config.runtime);
    return artifact_key(open_gpu(GpuApi::cuda, config.gpu.index)->info()) +
           (config.gpu.tf32 ? " tf32" : "");
  }

  void compile(const SessionConfig& config, const CompileTargets& targets) override {
    load(config.runtime);
    module_->build(*nvinfer_, config, targets.artifact);
  }

  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    load(config.runtime);
    return module_->load(*nvinfer_, config, identity_);
  }

 private:
  void load(const RuntimeSettings& settings) {
    if (nvinfer_) return;
    const auto modules = modules_by_major();
    if (modules.empty()) {
      throw UnsupportedError(
          fmt::format("this build has no TensorRT; {} its headers", build_remedy));
    }
    const Library nvinfer = load_nvinfer(settings.library, modules);
    const auto number = [&](const char* name) { return nvinfer.function<int32_t()>(name)(); };
    const int32_t major = number("getInferLibMajorVersion");
    const int32_t minor = number("getInferLibMinorVersion");
    const std::string version =
        fmt::format("{}.{}.{}.{}", major, minor, number("getInferLibPatchVersion"),
                    number("getInferLibBuildVersion"));
    if (std::pair(major, minor) < std::pair(10, 12)) {
      throw UnsupportedError(
          fmt::format("TensorRT {} is too old; install 10.12 or later", version));
    }
    if (!modules.contains(major)) {
      throw UnsupportedError(fmt::format("this build has no module for TensorRT {}; {} its headers",
                                         version, build_remedy));
    }
    module_.reset(
        Library(modules.at(major))
            .function<decltype(infermeter_tensorrt_module_1)>("infermeter_tensorrt_module_1")());
    if (minor < module_->minor_version()) {
      throw UnsupportedError(
          fmt::format("TensorRT {} is older than this build's headers, {}.{}; update it, or {} its "
                      "own",
                      version, major, module_->minor_version(), build_remedy));
    }
    identity_ = {.runtime_version = version, .library = nvinfer.path()};
    nvinfer_ = nvinfer;
  }

  Effective identity_;
  std::optional<Library> nvinfer_;
  std::unique_ptr<TensorRtModule> module_;
};

}  // namespace

std::unique_ptr<Backend> make_tensorrt_backend() { return std::make_unique<TensorRtBackend>(); }

}  // namespace infermeter
