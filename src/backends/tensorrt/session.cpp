
#include <fmt/format.h>

#include <algorithm>

#include "backends/tensorrt/engine.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/gpu/buffers.hpp"
#include "runtime/gpu/gpu.hpp"

namespace infermeter::trt {
namespace {

// TensorRT asks for such an output's memory, and tells its shape, while it enqueues.
class DataSizedOutput final : public OutputAllocator {
 public:
  DataSizedOutput(DeviceBuffers& buffers, Port port) : buffers_(buffers), port_(std::move(port)) {}

  void* reallocate(const char* /*name*/, void* /*current*/, uint64_t size_bytes,
                   uint64_t /*alignment*/, void* /*stream*/) noexcept override {
    try {
      return address_ = buffers_.reserve_output(port_.name, size_bytes);
    } catch (const std::exception&) {
      return nullptr;
    }
  }

  void notify_shape(const char* /*name*/, const Dims& dims) noexcept override {
    std::copy_n(dims.sizes.begin(), port_.shape.size(), port_.shape.begin());
  }

  void publish() {
    if (!is_known(port_.shape)) throw RunError("TensorRT gave no size for " + quote(port_.name));
    buffers_.set_output(port_, address_);
  }

 private:
  DeviceBuffers& buffers_;
  Port port_;
  void* address_ = nullptr;
};

struct LayerTimes final : Profiler {
  void report_layer(const char* name, float ms) noexcept override {
    kernels.push_back({.name = name, .ms = ms});
  }

  std::vector<Kernel> kernels;
};

class EngineSession final : public Session {
 public:
  // With no engine to share, it loads one.
  EngineSession(Api& api, const SessionConfig& config, std::shared_ptr<const LoadedEngine> shared)
      : api_(api),
        config_(config),
        effective_(api.identity()),
        wants_graph_(config.gpu.cuda_graph && !config.profile),
        gpu_(open_gpu(GpuApi::cuda, config.gpu.index)),
        buffers_(*gpu_, config.gpu, config.state),
        loaded_(shared ? std::move(shared)
                       : std::make_shared<LoadedEngine>(read_engine(api, config.artifact_path))),
        signature_(loaded_->signature),
        context_(
            api.own(api.call(*loaded_->engine, Engine::create_context, Allocation::at_creation),
                    "make room to run the engine")) {
    // Otherwise an engine with detailed verbosity describes each layer to NVTX in every call.
    call(Context::set_nvtx_verbosity, Verbosity::none);
    if (config.profile) {
      call(Context::set_profiler, layer_times_.as(api.major()));
      call(Context::set_enqueue_emits_profile, false);
    }
    effective_.device = "cuda";
    effective_.precision = precision_in_name(api.call(*loaded_->engine, Engine::name));
    effective_.threads = 1;
    effective_.optimization = "all";
    if (!config.model_path.empty()) effective_.options = config.runtime.options;
    effective_.options["cuda_graph"] = wants_graph_ ? "1" : "0";
    buffers_.describe(effective_);
    settle_output_shapes();
  }

  void set_inputs(const TensorMap& inputs) override {
    TensorMap used;
    std::map<std::string, Shape> shapes = shapes_;
    for (const Port& input : signature_.inputs) {
      const auto given = inputs.find(input.name);
      if (given == inputs.end()) continue;
      if (given->second.type != input.type) {
        throw RunError(fmt::format("input {} is {}, but the engine takes {}", quote(input.name),
                                   name_of(given->second.type), name_of(input.type)));
      }
      shapes[input.name] = given->second.shape;
      used.insert(*given);
    }
    const size_t profile = choose_profile(loaded_->profiles, shapes);
    buffers_.set_inputs(used);
    if (bound_ && shapes == shapes_) return;
    shapes_ = std::move(shapes);
    bind(static_cast<int32_t>(profile));
  }

  TensorMap outputs() override { return buffers_.outputs(); }
  Effective effective() const override { return effective_; }
  Signature signature() const override { return signature_; }

  std::optional<double> device_ms() override {
    return gpu_->time_ms([this] { compute(); });
  }

  std::vector<Kernel> kernels() override {
    api_.check(call(Context::report_to_profiler), "time its layers");
    const auto inspector =
        api_.own(api_.call(*loaded_->engine, Engine::create_inspector), "inspect the engine");
    const char* layers = api_.call(*inspector, Inspector::engine_information, LayerFormat::json);
    if (layers != nullptr) describe_layers(layers, layer_times_.kernels);
    return std::move(layer_times_.kernels);
  }

  // From TensorRT 10 on, contexts may share a profile.
  std::unique_ptr<Session> another_stream() override {
    auto session = std::make_unique<EngineSession>(api_, config_, loaded_);
    ++effective_.streams;
    return session;
  }

 private:
  template <class Result, class... Arguments>
  Result call(Method<Context, Result(Arguments...)> method,
              std::type_identity_t<Arguments>... arguments) {
    return api_.call(*context_, method, arguments...);
  }

  void launch() override {
    buffers_.before_compute();
    compute();
    buffers_.after_compute();
    // The first call after a change of shape does work on the host that a graph cannot hold.
    if (wants_graph_ && !graph_) capture();
  }

  void wait() override { gpu_->wait(); }

  void compute() {
    graph_ ? graph_() : enqueue();
    for (auto& [name, output] : data_sized_) output.publish();
  }

  void enqueue() { api_.check(call(Context::enqueue, gpu_->stream()), "run the engine"); }

  // An engine with a profile leaves its outputs open, even when the profile allows only one shape.
  void settle_output_shapes() {
    auto& [inputs, outputs] = signature_;
    if (!std::ranges::all_of(inputs, is_known, &Port::shape)) return;
    for (const Port& input : inputs) set_shape(input.name, input.shape);
    for (Port& output : outputs) output.shape = output_shape(output.name);
  }

  void set_shape(const std::string& input, const Shape& shape) {
    api_.check(call(Context::set_input_shape, input.c_str(), dims_of(shape)),
               "give input " + quote(input) + " its shape");
  }

  Shape output_shape(const std::string& output) {
    const Dims dims = call(Context::tensor_shape, output.c_str());
    api_.check(dims.rank >= 0, "find the shape of output " + quote(output));
    return shape_of(dims);
  }

  void capture() {
    gpu_->wait();
    try {
      graph_ = gpu_->capture([this] { enqueue(); });
    } catch (const RunError& error) {
      throw UnsupportedError(fmt::format(
          "a CUDA graph cannot hold this engine ({}); leave out --cuda-graph", error.what()));
    }
  }

  void bind(int32_t profile) {
    bound_ = false;
    graph_ = nullptr;
    if (profile != call(Context::profile)) {
      api_.check(call(Context::set_profile, profile, gpu_->stream()), "change its profile");
      gpu_->wait();
    }
    for (const Port& input : signature_.inputs) {
      void* address = buffers_.input_address(input.name);
      api_.check(call(Context::set_tensor_address, input.name.c_str(), address),
                 "bind input " + quote(input.name));
      set_shape(input.name, shapes_.at(input.name));
    }
    for (const Port& output : signature_.outputs) bind_output(output);
    bound_ = true;
  }

  void bind_output(Port port) {
    const char* name = port.name.c_str();
    const std::string action = "bind output " + quote(name);
    port.shape = output_shape(port.name);
    if (is_known(port.shape)) {
      api_.check(call(Context::set_tensor_address, name, buffers_.add_output(port)), action);
    } else if (wants_graph_) {
      throw UnsupportedError(fmt::format(
          "the data decides the size of output {}, which a CUDA graph cannot follow; leave out "
          "--cuda-graph",
          quote(name)));
    } else {
      DataSizedOutput& output = data_sized_.try_emplace(name, buffers_, port).first->second;
      api_.check(call(Context::set_allocator, name, &output), action);
    }
  }

  Api& api_;
  SessionConfig config_;
  Effective effective_;
  bool wants_graph_;
  std::unique_ptr<Device> gpu_;
  DeviceBuffers buffers_;
  LayerTimes layer_times_;
  std::map<std::string, DataSizedOutput> data_sized_;
  std::shared_ptr<const LoadedEngine> loaded_;
  Signature signature_;
  Owned<Context> context_;
  std::function<void()> graph_;
  std::map<std::string, Shape> shapes_;
  bool bound_ = false;
};

}  // namespace

std::unique_ptr<Session> load_session(Api& api, const SessionConfig& config) {
  api.load_plugins(config.runtime);
  return std::make_unique<EngineSession>(api, config, nullptr);
}

}  // namespace infermeter::trt
