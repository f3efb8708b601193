#include <fmt/format.h>

#include <algorithm>

#include "backends/tensorrt/module/engine.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "device/buffers.hpp"
#include "device/gpu.hpp"

namespace infermeter {
namespace {

using namespace nvinfer1;

// TensorRT asks for such an output's memory, and tells its shape, while it enqueues.
class DataSizedOutput final : public IOutputAllocator {
 public:
  DataSizedOutput(DeviceBuffers& buffers, Port port) : buffers_(buffers), port_(std::move(port)) {}

  void* reallocateOutputAsync(const char* /*name*/, void* /*current*/, uint64_t size,
                              uint64_t /*alignment*/, cudaStream_t /*stream*/) override {
    try {
      return address_ = buffers_.reserve_output(port_.name, size);
    } catch (const RunError&) {
      return nullptr;
    }
  }

  void notifyShape(const char* /*name*/, const Dims& dims) noexcept override {
    std::copy_n(dims.d, port_.shape.size(), port_.shape.begin());
  }

  void publish() { buffers_.set_output(port_, address_); }

 private:
  DeviceBuffers& buffers_;
  Port port_;
  void* address_ = nullptr;
};

struct LayerTimes final : IProfiler {
  void reportLayerTime(const char* name, float ms) noexcept override {
    kernels.push_back({.name = name, .ms = ms});
  }

  std::vector<Kernel> kernels;
};

class TensorRtSession final : public Session {
 public:
  TensorRtSession(const Library& nvinfer, TensorRtLog& log, const SessionConfig& config,
                  Effective identity)
      : log_(log),
        effective_(std::move(identity)),
        wants_graph_(config.gpu.cuda_graph && !config.profile),
        gpu_(open_gpu(GpuApi::cuda, config.gpu.index)),
        buffers_(*gpu_, config.gpu, config.state),
        loaded_(read_engine(nvinfer, log, config.artifact_path)),
        context_(log.own(loaded_.engine->createExecutionContext(), "make room to run the engine")) {
    // Otherwise an engine with detailed verbosity describes each layer to NVTX in every call.
    context_->setNvtxVerbosity(ProfilingVerbosity::kNONE);
    if (config.profile) {
      context_->setProfiler(&layer_times_);
      context_->setEnqueueEmitsProfile(false);
    }
    effective_.device = "cuda";
    effective_.precision = precision_in_name(loaded_.engine->getName());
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
    for (const Port& input : loaded_.signature.inputs) {
      const auto given = inputs.find(input.name);
      if (given == inputs.end()) continue;
      if (given->second.type != input.type) {
        throw RunError(fmt::format("input {} is {}, but the engine takes {}", quote(input.name),
                                   name_of(given->second.type), name_of(input.type)));
      }
      shapes[input.name] = given->second.shape;
      used.insert(*given);
    }
    const size_t profile = choose_profile(loaded_.profiles, shapes);
    buffers_.set_inputs(used);
    if (bound_ && shapes == shapes_) return;
    shapes_ = std::move(shapes);
    bind(static_cast<int32_t>(profile));
  }

  TensorMap outputs() override { return buffers_.outputs(); }
  Effective effective() const override { return effective_; }
  Signature signature() const override { return loaded_.signature; }
  std::optional<double> device_ms() override { return gpu_->marked_ms(); }

  std::vector<Kernel> kernels() override {
    log_.check(context_->reportToProfiler(), "time its layers");
    const auto inspector = log_.own(loaded_.engine->createEngineInspector(), "inspect the engine");
    if (const char* layers = inspector->getEngineInformation(LayerInformationFormat::kJSON)) {
      describe_layers(layers, layer_times_.kernels);
    }
    return std::move(layer_times_.kernels);
  }

 private:
  void launch() override {
    buffers_.before_compute();
    gpu_->mark(Mark::start);
    graph_ ? graph_() : enqueue();
    gpu_->mark(Mark::end);
    for (auto& [name, output] : data_sized_) output.publish();
    buffers_.after_compute();
    // The first call after a change of shape does work on the host that a graph cannot hold.
    if (wants_graph_ && !graph_) capture();
  }

  void wait() override { gpu_->wait(); }

  cudaStream_t stream() const { return static_cast<cudaStream_t>(gpu_->stream()); }
  void enqueue() { log_.check(context_->enqueueV3(stream()), "run the engine"); }

  // An engine with a profile leaves its outputs open, even when the profile allows only one shape.
  void settle_output_shapes() {
    auto& [inputs, outputs] = loaded_.signature;
    if (!std::ranges::all_of(inputs, is_known, &Port::shape)) return;
    for (const Port& input : inputs) set_shape(input.name, input.shape);
    for (Port& output : outputs) output.shape = output_shape(output.name);
  }

  void set_shape(const std::string& input, const Shape& shape) {
    log_.check(context_->setInputShape(input.c_str(), dims_of(shape)),
               "give input " + quote(input) + " its shape");
  }

  Shape output_shape(const std::string& output) {
    const Dims dims = context_->getTensorShape(output.c_str());
    log_.check(dims.nbDims >= 0, "find the shape of output " + quote(output));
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
    if (profile != context_->getOptimizationProfile()) {
      log_.check(context_->setOptimizationProfileAsync(profile, stream()), "change its profile");
      gpu_->wait();
    }
    for (const Port& input : loaded_.signature.inputs) {
      log_.check(context_->setTensorAddress(input.name.c_str(), buffers_.input_address(input.name)),
                 "bind input " + quote(input.name));
      set_shape(input.name, shapes_.at(input.name));
    }
    for (const Port& output : loaded_.signature.outputs) bind_output(output);
    bound_ = true;
  }

  void bind_output(Port port) {
    const char* name = port.name.c_str();
    const std::string action = "bind output " + quote(name);
    port.shape = output_shape(port.name);
    if (is_known(port.shape)) {
      log_.check(context_->setTensorAddress(name, buffers_.add_output(port)), action);
    } else if (wants_graph_) {
      throw UnsupportedError(fmt::format(
          "the data decides the size of output {}, which a CUDA graph cannot follow; leave out "
          "--cuda-graph",
          quote(name)));
    } else {
      DataSizedOutput& output = data_sized_.try_emplace(name, buffers_, port).first->second;
      log_.check(context_->setOutputAllocator(name, &output), action);
    }
  }

  TensorRtLog& log_;
  Effective effective_;
  bool wants_graph_;
  std::unique_ptr<Device> gpu_;
  DeviceBuffers buffers_;
  LayerTimes layer_times_;
  std::map<std::string, DataSizedOutput> data_sized_;
  Engine loaded_;
  std::unique_ptr<IExecutionContext> context_;
  std::function<void()> graph_;
  std::map<std::string, Shape> shapes_;
  bool bound_ = false;
};

}  // namespace

std::unique_ptr<Session> load_engine(const Library& nvinfer, TensorRtLog& log,
                                     const SessionConfig& config, Effective identity) {
  return std::make_unique<TensorRtSession>(nvinfer, log, config, std::move(identity));
}

}  // namespace infermeter
