// Eager PyTorch, as the baseline for a module that the Python package has exported. The package
// describes its Python and the module as JSON in INFERMETER_TORCH. With no module, the model is a
// conformance graph in JSON, which runs operator by operator.
//
// The other half of this back end is python/infermeter/_eager.py. The two share a process, so
// tensors pass by address.

#include <fmt/format.h>

#include <bit>

#include "backends/torch/python.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "runtime/backend.hpp"
#include "runtime/checks.hpp"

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
  explicit TorchBackend(std::string description) : description_(std::move(description)) {}

  std::string_view name() const override { return "torch"; }
  Capabilities capabilities() const override {
    return {.usual_gpu = "cuda", .reads = {}, .fixes_shapes = false};
  }

  Probe probe(const RuntimeSettings& settings) override {
    const Json& torch = facts();
    return {.version = torch.at("version"),
            .library = torch.at("library"),
            .devices = torch.at("devices"),
            .bad_options = unknown_options(name(), settings, {})};
  }

  std::string check_device(const SessionConfig& config) override {
    const Json& torch = facts();
    const std::vector<std::string> devices = torch.at("devices");
    if (devices.size() == 1 && (config.device == "cuda" || config.device == "rocm")) {
      throw UnsupportedError(fmt::format(
          "PyTorch {} finds no GPU; install a build for {} and its driver, or pass --device cpu",
          torch.at("version").get<std::string>(), config.device));
    }
    return Backend::check_device(config);
  }

  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    const Json& torch = facts();
    const bool has_module = torch.contains("module");
    if (config.device != "cpu" && (config.gpu.time_transfers || config.gpu.cuda_graph)) {
      throw UnsupportedError(
          fmt::format("eager PyTorch is timed without transfers and CUDA graphs{}",
                      has_module ? "; pass baseline=False" : ""));
    }
    // Only the thread that started Python may call it.
    if (config.streams > 1) throw UnsupportedError("eager PyTorch runs one call at a time");
    Json request = {{"device", config.device}, {"gpu", config.gpu.index},
                    {"tf32", config.gpu.tf32}, {"threads", config.threads},
                    {"state", config.state},   {"outputs", config.outputs}};
    if (has_module) {
      request["module"] = torch.at("module");
    } else if (config.profile) {
      throw UnsupportedError("eager PyTorch gives no kernel times");
    } else {
      request["graph"] = Json::parse(map_file(config.model_path).view());
    }
    return std::make_unique<TorchSession>(
        python(), request,
        Effective{.runtime_version = torch.at("version"),
                  .library = torch.at("package"),
                  .precision = std::string(name_of(config.precision)),
                  .optimization = config.optimization,
                  .pipeline = "eager, in inference mode"});
  }

 private:
  // Importing PyTorch takes seconds, so a caller that has it loaded describes it in advance.
  const Json& facts() {
    if (facts_.is_null()) facts_ = Json::parse(description_);
    if (facts_.at("package").is_null())
      throw UnsupportedError("this Python has no PyTorch; run `pip install 'infermeter[torch]'`");
    if (facts_.at("library").is_null()) {
      throw UnsupportedError(
          fmt::format("eager PyTorch runs in Python's shared library, which was not found; install "
                      "your system's libpython3 package{}",
                      facts_.contains("module") ? ", or pass baseline=False" : ""));
    }
    if (!facts_.contains("version")) facts_.update(describe_by_import());
    return facts_;
  }

  Json describe_by_import() try {
    const Python& started = python();
    const Python::Object eager = started.import("infermeter._eager");
    return Json::parse(started.text(started.call(started.attribute(eager, "describe_torch"))));
  } catch (const RunError& error) {
    throw UnsupportedError(fmt::format("PyTorch cannot be imported: {}", error.what()));
  }

  const Python& python() {
    if (!python_) {
      python_.emplace(facts_.at("library").get<std::string>(), facts_.at("python"),
                      facts_.at("path"));
    }
    return *python_;
  }

  std::string description_;
  Json facts_;
  std::optional<Python> python_;
};

}  // namespace

std::unique_ptr<Backend> make_torch_backend() {
  const std::string description = environment_variable("INFERMETER_TORCH");
  if (!description.empty()) return std::make_unique<TorchBackend>(description);
  return make_missing_backend(
      "torch", {.is_offered = false, .reads = {}},
      "eager PyTorch is reached through the Python package; install that with pip, and run "
      "`python -m infermeter backends --check`");
}

}  // namespace infermeter
