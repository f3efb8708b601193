// Runs the model on ONNX Runtime's NVIDIA providers as settings.json says, and times it.
// Start it in this folder:
//
//   c++ -std=c++17 -O2 -pthread run.cpp -o run -lonnxruntime -lcudart && ./run [SECONDS]

#include "run_cuda.hpp"
#include "run_ort.hpp"

// A graph goes on writing to the outputs that it was captured with.
const bool fixed_outputs = settings["fixed_outputs"].is_true() || cuda_graph;
const std::vector<const char*> cpu_inputs = settings["cpu_inputs"].texts();

// Both providers' options are made, set, given to a session and freed in the same way.
template <class Native, class Update, class Lend, class Append, class Release>
void append_provider(Ort::SessionOptions& options, Options chosen, cudaStream_t stream,
                     OrtStatus* (*create)(Native**), Update update, Lend lend, Append append,
                     Release release) {
  // The provider must be on the GPU that has the stream and the buffers.
  chosen["device_id"] = std::to_string(gpu);
  std::vector<const char*> keys, values;
  for (const auto& [key, value] : chosen) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  Native* native = nullptr;
  Ort::ThrowOnError(create(&native));
  const std::shared_ptr<Native> owner(native, release);
  Ort::ThrowOnError(update(native, keys.data(), values.data(), keys.size()));
  Ort::ThrowOnError(lend(native, "user_compute_stream", stream));
  Ort::ThrowOnError(append(options, native));
}

Ort::Session load(cudaStream_t stream) {
  const OrtApi& api = Ort::GetApi();
  // TensorRT's provider has CUDA's as its fallback, and no option for TF32.
  const Options first = settings["options"].members("provider.");
  const Options fallback = settings["options"].members("fallback.");
  Ort::SessionOptions options = session_options();
  if (!fallback.empty()) {
    if (!settings["gpu"]["tf32"].is_true()) setenv("NVIDIA_TF32_OVERRIDE", "0", 1);
    append_provider(options, first, stream, api.CreateTensorRTProviderOptions,
                    api.UpdateTensorRTProviderOptions, api.UpdateTensorRTProviderOptionsWithValue,
                    api.SessionOptionsAppendExecutionProvider_TensorRT_V2,
                    api.ReleaseTensorRTProviderOptions);
  }
  append_provider(
      options, fallback.empty() ? first : fallback, stream, api.CreateCUDAProviderOptions,
      api.UpdateCUDAProviderOptions, api.UpdateCUDAProviderOptionsWithValue,
      api.SessionOptionsAppendExecutionProvider_CUDA_V2, api.ReleaseCUDAProviderOptions);
  return {environment(), model_file.c_str(), options};
}

// 0 for a value that stays on the host.
size_t element_size(const Ort::TypeInfo& info) {
  if (info.GetONNXType() != ONNX_TYPE_TENSOR) return 0;
  return element_size(info.GetTensorTypeAndShapeInfo().GetElementType());
}

struct Runner {
  explicit Runner(Inputs given) : inputs(std::move(given)) {
    not_waiting.AddConfigEntry("disable_synchronize_execution_providers", "1");
    for (size_t i = 0; i < session.GetOutputCount(); ++i) {
      const auto name = session.GetOutputNameAllocated(i, Ort::AllocatorWithDefaultOptions());
      output_element_sizes[name.get()] = element_size(session.GetOutputTypeInfo(i));
    }
    for (const Input& input : inputs) bind(input);
    // This finds the outputs' sizes, and captures the CUDA graph if there is one.
    run_into_new_outputs();
    buffers.wait();
  }

  void call() {
    buffers.before_run();
    fixed_outputs ? run() : run_into_new_outputs();
    buffers.after_run();
    for (const Input& input : inputs) {
      if (state.count(input.name) > 0) bind(input);
    }
  }

  Output output(size_t place) const {
    const char* name = outputs.at(place);
    return buffers.out.count(name) > 0 ? buffers.output(name)
                                       : host_output(binding.GetOutputValues().at(place));
  }

  // State that a node on the CPU reads is copied now, so each call binds it again.
  void bind(const Input& input) {
    Buffer& buffer = buffers.in.at(input.name);
    const bool stays =
        std::count(cpu_inputs.begin(), cpu_inputs.end(), std::string_view(input.name)) > 0;
    if (stays) buffer.is_transferred = false;
    binding.BindInput(input.name,
                      Ort::Value::CreateTensor(
                          stays ? on_host : on_gpu, (stays ? buffer.host : buffer.device).get(),
                          buffer.size, input.shape.data(), input.shape.size(), type_of(input)));
  }

  // ONNX Runtime frees the pinned memory that kernels borrow only in a run that it waits for.
  void run() { session.Run(++runs % 256 == 0 ? waiting : not_waiting, binding); }

  void run_into_new_outputs() {
    binding.ClearBoundOutputs();
    for (const char* name : outputs) {
      binding.BindOutput(name, output_element_sizes.at(name) > 0 ? on_gpu : on_host);
    }
    run();
    std::vector<Ort::Value> values = binding.GetOutputValues();
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t size = output_element_sizes.at(outputs[i]);
      if (size == 0) continue;
      const Memory kept_by_binding(Memory(), values[i].GetTensorMutableRawData());
      buffers.set_output(outputs[i], kept_by_binding,
                         values[i].GetTensorTypeAndShapeInfo().GetShape(), size);
    }
  }

  Inputs inputs;
  Buffers buffers{inputs};
  Ort::Session session = load(buffers.stream);
  Ort::IoBinding binding{session};
  Ort::RunOptions waiting, not_waiting;
  size_t runs = 0;
  Ort::MemoryInfo on_gpu{"Cuda", OrtDeviceAllocator, gpu, OrtMemTypeDefault};
  Ort::MemoryInfo on_host = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  std::map<std::string, size_t> output_element_sizes;
};

// Runs the model once on these inputs, of any shape that it takes. Each stream needs its own,
// made on its thread.
Call make_call(const Inputs& inputs = sample_inputs) {
  check_inputs(inputs, true);
  const auto runner = std::make_shared<Runner>(inputs);
  return {[=] { runner->call(); }, [=](size_t place) { return runner->output(place); }};
}

int main(int argc, char** argv) { time_streams(make_call, argc, argv); }
