// The other half of this back end is python/infermeter/_eager.py. The two share a process, so
// tensors pass by address.

#include "backends/torch/backend.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "backends/torch/python.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

class TorchSession final : public Session {
 public:
  TorchSession(const Python& python, const Json& request, Effective effective)
      : python_(python),
        eager_(python.call(python.import("infermeter._eager"), "Session", request.dump())),
        run_(python.attribute(eager_, "run")),
        effective_(std::move(effective)) {
    const Json ran = ask("effective");
    effective_.device = ran.at("device");
    effective_.threads = ran.at("threads");
    effective_.gpu = ran.at("gpu");
    effective_.driver = ran.at("driver");
    if (!effective_.gpu.empty()) effective_.transfers = "excluded";
  }

  void set_inputs(const TensorMap& inputs) override {
    Json tensors = Json::object();
    for (const auto& [name, tensor] : inputs) {
      tensors[name] = {{"type", name_of(tensor.type)},
                       {"shape", tensor.shape},
                       {"address", std::bit_cast<uintptr_t>(tensor.bytes.data())}};
    }
    python_.call(eager_, "set_inputs", tensors.dump());
  }

  TensorMap outputs() override {
    TensorMap tensors;
    const Json given = ask("outputs");
    for (const auto& [name, entry] : given.items()) {
      const auto type = parse_element_type(entry.at("type").get<std::string>());
      if (!type) throw UnsupportedError("output " + quote(name) + " has a type that ONNX lacks");
      const Shape shape = entry.at("shape");
      const auto* bytes = std::bit_cast<const char*>(entry.at("address").get<uintptr_t>());
      tensors[name] = {*type, shape, Blob(std::string(bytes, bytes + byte_size(*type, shape)))};
    }
    return tensors;
  }

  Effective effective() const override { return effective_; }

 private:
  void launch() override { python_.call(run_); }

  Json ask(const char* method) const {
    return Json::parse(python_.text(python_.call(python_.attribute(eager_, method))));
  }

  const Python& python_;
  Python::Object eager_;
  Python::Object run_;
  Effective effective_;
};

class TorchBackend final : public Backend {
 public:
  explicit TorchBackend(Path description) : description_(std::move(description)) {}

  std::string_view name() const override { return "torch"; }

  // It imports nothing, since importing PyTorch takes seconds.
  Probe probe(const RuntimeSettings& /*settings*/) override {
    const Json module = read_description();
    if (module.at("library").is_null()) {
      throw UnsupportedError(
          "eager PyTorch runs in Python's shared library, which was not found; install your "
          "system's libpython3 package, or pass baseline=False");
    }
    return {module.at("version"), module.at("library"), module.at("devices"), {}};
  }

  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    if (config.device != "cpu" && (config.gpu.time_transfers || config.gpu.cuda_graph)) {
      throw UnsupportedError(
          "eager PyTorch is timed without transfers and CUDA graphs; pass baseline=False");
    }
    const Json module = read_description();
    if (!python_) {
      python_.emplace(module.at("library").get<std::string>(), module.at("python"),
                      module.at("path"));
    }
    const Json request = {{"module", module.at("module")}, {"device", config.device},
                          {"gpu", config.gpu.index},       {"tf32", config.gpu.tf32},
                          {"threads", config.threads},     {"state", config.state},
                          {"outputs", config.outputs}};
    return std::make_unique<TorchSession>(*python_, request,
                                          Effective{.runtime_version = module.at("version"),
                                                    .library = module.at("package"),
                                                    .precision = config.precision,
                                                    .optimization = config.optimization,
                                                    .pipeline = "eager, in inference mode"});
  }

 private:
  Json read_description() const { return Json::parse(map_file(description_).view()); }

  Path description_;
  std::optional<Python> python_;
};

}  // namespace

std::unique_ptr<Backend> make_torch_backend() {
  const char* description = std::getenv("INFERMETER_TORCH");
  return description != nullptr ? std::make_unique<TorchBackend>(description) : nullptr;
}

}  // namespace infermeter
