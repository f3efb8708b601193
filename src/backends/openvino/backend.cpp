#include <fmt/format.h>

#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/backend.hpp"
#include "runtime/locate.hpp"

#ifndef INFERMETER_NO_HEADERS
#include "backends/openvino/api.hpp"
#include "backends/openvino/compiled_model.hpp"
#include "backends/openvino/session.hpp"
#endif

namespace infermeter {
namespace {

Capabilities openvino_capabilities() {
  return {.reads = {"onnx", "paddle", "openvino_ir"},
          .artifact_extension = ".blob",
          .int8 = Int8Kernels::chained,
          .computes_half_on_cpu = true};
}

#ifndef INFERMETER_NO_HEADERS
constexpr RuntimePackage package{"openvino", "openvino", "openvino/libs", "libopenvino_c.so"};

class OpenVinoBackend final : public Backend {
 public:
  std::string_view name() const override { return package.backend; }
  Capabilities capabilities() const override { return openvino_capabilities(); }

  Probe probe(const RuntimeSettings& settings) override {
    load(settings);
    check_type_numbers();
    // Asking for a property loads the CPU plugin, which a partial installation lacks.
    const auto core = api_->make(api_->core_free, api_->core_create);
    char* device = nullptr;
    api_->check(api_->core_get_property(core.get(), "CPU", "FULL_DEVICE_NAME", &device));
    api_->free(device);
    Probe found{identity_.runtime_version, identity_.library, {"cpu"}};
    for (const auto& [key, value] : settings.options) {
      try {
        api_->check(
            api_->core_set_property(core.get(), "CPU", key.c_str(), value.c_str(), nullptr));
      } catch (const std::runtime_error& error) {
        found.bad_options.push_back(
            fmt::format("OpenVINO {} does not take the option {}: {}", found.version,
                        quote(fmt::format("{}={}", key, value)), error.what()));
      }
    }
    return found;
  }

  void compile(const SessionConfig& config, const CompileTargets& targets) override {
    load(config.runtime);
    CompiledModel(*api_, config).save(targets.artifact);
  }

  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    load(config.runtime);
    return make_openvino_session(*api_, identity_, config);
  }

 private:
  void load(const RuntimeSettings& settings) {
    if (api_) return;
    api_ = OpenVinoApi{load_runtime(package, settings.library)};
    ov_version_t version{};
    api_->check(api_->get_openvino_version(&version));
    identity_.runtime_version = split(version.buildNumber, "-").front();
    identity_.library = api_->library.path();
    api_->version_free(&version);
  }

  // Releases have renumbered the element types. Reading outputs by the wrong numbers would give a
  // wrong error, so see that each number has the width that the header promised.
  void check_type_numbers() const {
    int64_t one = 1;
    for (const auto& [number, type] : openvino_types) {
      ov_tensor_t* tensor = nullptr;
      size_t size = 0;
      if (api_->tensor_create(number, {1, &one}, &tensor) == OK) {
        api_->tensor_get_byte_size(tensor, &size);
        api_->tensor_free(tensor);
      }
      if (std::cmp_not_equal(size * 8, infermeter::traits(type).bits)) {
        throw UnsupportedError(
            fmt::format("OpenVINO {} numbers its types unlike the headers of this build; install a "
                        "newer one, or build infermeter with OPENVINO_INCLUDE_DIR at its headers",
                        identity_.runtime_version));
      }
    }
  }

  Effective identity_;
  std::optional<OpenVinoApi> api_;
};
#endif

}  // namespace

std::unique_ptr<Backend> make_openvino_backend() {
#ifdef INFERMETER_NO_HEADERS
  return make_missing_backend(
      "openvino", openvino_capabilities(),
      "this build has no OpenVINO; run `pip install openvino` and build again");
#else
  return std::make_unique<OpenVinoBackend>();
#endif
}

}  // namespace infermeter
