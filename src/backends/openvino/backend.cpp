#include "backends/openvino/backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "backends/openvino/api.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

constexpr RuntimePackage package{"openvino", "openvino", "openvino/libs", "libopenvino_c.so"};

template <class Object>
using Handle = OpenVinoApi::Handle<Object>;

constexpr auto element_types = std::to_array<std::pair<ov_element_type_e, ElementType>>({
    {BOOLEAN, ElementType::boolean},
    {BF16, ElementType::bfloat16},
    {F16, ElementType::float16},
    {F32, ElementType::float32},
    {F64, ElementType::float64},
    {I8, ElementType::int8},
    {I16, ElementType::int16},
    {I32, ElementType::int32},
    {I64, ElementType::int64},
    {U8, ElementType::uint8},
    {U16, ElementType::uint16},
    {U32, ElementType::uint32},
    {U64, ElementType::uint64},
});

// Left to itself the CPU plugin picks bf16 or f16 where the processor has them.
std::map<std::string, std::string> properties_for(const SessionConfig& config) {
  const std::string precision =
      config.precision == "fp16" ? "f16" : (config.precision == "bf16" ? "bf16" : "f32");
  std::map<std::string, std::string> properties = config.runtime.options;
  properties.insert({{"INFERENCE_PRECISION_HINT", precision},
                     {"PERFORMANCE_HINT", "LATENCY"},
                     {"NUM_STREAMS", "1"},
                     {"INFERENCE_NUM_THREADS", std::to_string(config.threads)}});
  return properties;
}

class OpenVinoSession final : public Session {
 public:
  OpenVinoSession(const OpenVinoApi& api, Effective identity, const SessionConfig& config)
      : api_(api),
        effective_(std::move(identity)),
        output_names_(config.outputs),
        core_(api.make(api.core_free, api.core_create)),
        compiled_(compile(config)),
        request_(api.make(api.infer_request_free, api.compiled_model_create_infer_request,
                          compiled_.get())) {
    read_back(config);
  }

  void set_inputs(const TensorMap& inputs) override {
    for (const auto& [name, tensor] : inputs) {
      if (unused_inputs_.contains(name)) continue;
      if (tensor.type == ElementType::string) {
        throw UnsupportedError("input " + quote(name) + " holds strings; use --backend ort");
      }
      const auto target = tensor_named(name);
      const std::span<char> bytes = bytes_of(target);
      if (bytes.size() != tensor.bytes.size() || shape_of(target) != tensor.shape) {
        throw RunError(fmt::format("input {} is {}, but the model was compiled for {}", quote(name),
                                   format_shape(tensor.shape), format_shape(shape_of(target))));
      }
      std::ranges::copy(tensor.bytes.view(), bytes.begin());
    }
  }

  TensorMap outputs() override {
    TensorMap tensors;
    for (const std::string& name : output_names_) {
      const auto source = tensor_named(name);
      ov_element_type_e type{};
      api_.check(api_.tensor_get_element_type(source.get(), &type));
      const auto* known =
          std::ranges::find(element_types, type, [](const auto& t) { return t.first; });
      if (known == element_types.end()) continue;
      const std::span<char> bytes = bytes_of(source);
      tensors[name] = {known->second, shape_of(source), Blob({bytes.begin(), bytes.end()}), {}};
    }
    return tensors;
  }

  Effective effective() const override { return effective_; }

 private:
  void launch() override { api_.check(api_.infer_request_infer(request_.get())); }

  Handle<ov_compiled_model_t> compile(const SessionConfig& config) {
    for (const std::string& library : config.runtime.op_libraries) {
      api_.check(api_.core_add_extension(core_.get(), library.c_str()));
    }
    for (const auto& [key, value] : properties_for(config)) {
      api_.check(api_.core_set_property(core_.get(), "CPU", key.c_str(), value.c_str(), nullptr));
    }
    const auto model = api_.make(api_.model_free, api_.core_read_model, core_.get(),
                                 config.model_path.c_str(), "");
    fix_shapes(model.get(), config.input_shapes);
    return api_.make(api_.compiled_model_free, api_.core_compile_model, core_.get(), model.get(),
                     "CPU", size_t{0});
  }

  // The plugin chooses slower kernels for open shapes.
  void fix_shapes(const ov_model_t* model, const std::map<std::string, Shape>& input_shapes) {
    std::vector<const char*> names;
    std::vector<std::vector<ov_dimension_t>> dims;
    std::vector<ov_partial_shape_t> shapes;
    dims.reserve(input_shapes.size());
    for (const auto& [name, shape] : input_shapes) {
      // The importer drops an input that no node reads.
      ov_output_port_t* port = nullptr;
      if (api_.model_input_by_name(model, name.c_str(), &port) != OK) {
        unused_inputs_.insert(name);
        continue;
      }
      api_.output_port_free(port);
      if (shape.empty()) continue;
      auto& sizes = dims.emplace_back();
      for (const int64_t size : shape) sizes.push_back({size, size});
      names.push_back(name.c_str());
      shapes.push_back({{rank_of(shape), rank_of(shape)}, sizes.data()});
    }
    if (names.empty()) return;
    api_.check(api_.model_reshape(model, names.data(), shapes.data(), names.size()));
  }

  void read_back(const SessionConfig& config) {
    const auto property = [&](const std::string& key) {
      char* value = nullptr;
      const bool known =
          api_.compiled_model_get_property(compiled_.get(), key.c_str(), &value) == OK;
      return known ? api_.take(value) : "";
    };
    for (const auto& [key, asked] : properties_for(config)) {
      const std::string value = property(key);
      effective_.options[key] = value.empty() ? asked : value;
    }
    effective_.options["ENABLE_CPU_PINNING"] = property("ENABLE_CPU_PINNING");
    effective_.device = lower(property("EXECUTION_DEVICES"));
    effective_.threads = parse_int(property("INFERENCE_NUM_THREADS")).value_or(0);
    const std::string floats = property("INFERENCE_PRECISION_HINT");
    effective_.precision = floats == "f32" ? "fp32" : (floats == "f16" ? "fp16" : floats);
    if (config.precision == "int8") effective_.precision = "int8";
    effective_.optimization = "all";
  }

  Handle<ov_tensor_t> tensor_named(const std::string& name) const {
    return api_.make(api_.tensor_free, api_.infer_request_get_tensor, request_.get(), name.c_str());
  }

  std::span<char> bytes_of(const Handle<ov_tensor_t>& tensor) const {
    size_t size = 0;
    void* data = nullptr;
    api_.check(api_.tensor_get_byte_size(tensor.get(), &size));
    if (size > 0) api_.check(api_.tensor_data(tensor.get(), &data));
    return {static_cast<char*>(data), size};
  }

  Shape shape_of(const Handle<ov_tensor_t>& tensor) const {
    ov_shape_t shape{};
    const ov_status_e status = api_.tensor_get_shape(tensor.get(), &shape);
    // In 2026.5 the C API's shape cannot have rank 0, and asking for one fails this way.
    if (status == INVALID_C_PARAM) return {};
    api_.check(status);
    Shape sizes(shape.dims, shape.dims + shape.rank);
    api_.shape_free(&shape);
    return sizes;
  }

  const OpenVinoApi& api_;
  Effective effective_;
  std::vector<std::string> output_names_;
  std::set<std::string> unused_inputs_;
  Handle<ov_core_t> core_;
  Handle<ov_compiled_model_t> compiled_;
  Handle<ov_infer_request_t> request_;
};

class OpenVinoBackend final : public Backend {
 public:
  std::string_view name() const override { return package.backend; }

  Probe probe(const RuntimeSettings& settings) override {
    load(settings);
    check_type_numbers();
    // Asking for a property loads the CPU plugin, which a partial installation lacks.
    const auto core = api_->make(api_->core_free, api_->core_create);
    char* device = nullptr;
    api_->check(api_->core_get_property(core.get(), "CPU", "FULL_DEVICE_NAME", &device));
    api_->free(device);
    return {identity_.runtime_version, identity_.library, {"cpu"}, {}};
  }

  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    load(config.runtime);
    return std::make_unique<OpenVinoSession>(*api_, identity_, config);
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
    for (const auto& [number, type] : element_types) {
      ov_tensor_t* tensor = nullptr;
      size_t size = 0;
      if (api_->tensor_create(number, {1, &one}, &tensor) == OK) {
        api_->tensor_get_byte_size(tensor, &size);
        api_->tensor_free(tensor);
      }
      if (std::cmp_not_equal(size * 8, traits(type).bits)) {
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

}  // namespace

std::unique_ptr<Backend> make_openvino_backend() { return std::make_unique<OpenVinoBackend>(); }

}  // namespace infermeter
