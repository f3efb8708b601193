// Runs the model on TensorRT as settings.json says, and times it.
// Start it in this folder:
//
//   c++ -std=c++17 -O2 -pthread run.cpp -o run -lnvinfer -lcudart && ./run [SECONDS]
//
// infermeter's programs for TensorRT have never been run with its library.

#include <NvInfer.h>

#include <iterator>

#include "run_cuda.hpp"

namespace trt = nvinfer1;

struct Logger : trt::ILogger {
  void log(Severity severity, const char* message) noexcept override {
    if (severity <= Severity::kWARNING) std::fprintf(stderr, "TensorRT: %s\n", message);
  }
};

template <class Result>
Result must(Result result, const char* action) {
  if (!result) throw std::runtime_error(std::string("TensorRT could not ") + action);
  return result;
}

size_t element_size(trt::DataType type) {
  if (type == trt::DataType::kINT64) return 8;
  if (type == trt::DataType::kFLOAT || type == trt::DataType::kINT32) return 4;
  return type == trt::DataType::kHALF || type == trt::DataType::kBF16 ? 2 : 1;
}

struct Runner {
  explicit Runner(const Inputs& inputs) : buffers(inputs) {
    static Logger logger;
    std::ifstream file(model_file, std::ios::binary);
    const std::string plan(std::istreambuf_iterator<char>(file), {});
    runtime.reset(must(trt::createInferRuntime(logger), "start"));
    engine.reset(must(runtime->deserializeCudaEngine(plan.data(), plan.size()), "load the engine"));
    context.reset(must(engine->createExecutionContext(), "make room to run the engine"));
    context->setNvtxVerbosity(trt::ProfilingVerbosity::kNONE);
    for (const Input& input : inputs) bind_input(input);
    for (const char* name : outputs) bind_output(name);
    // The first run does work on the host that a graph cannot hold.
    enqueue();
    buffers.wait();
    if (cuda_graph) capture();
  }

  void call() {
    buffers.before_run();
    graph ? check(cudaGraphLaunch(graph.get(), buffers.stream)) : enqueue();
    buffers.after_run();
  }

  Output output(size_t place) const { return buffers.output(outputs.at(place)); }

  void bind_input(const Input& input) {
    // An engine has no input that the model never reads.
    if (engine->getTensorIOMode(input.name) != trt::TensorIOMode::kINPUT) return;
    trt::Dims dims{static_cast<int32_t>(input.shape.size()), {}};
    std::copy(input.shape.begin(), input.shape.end(), dims.d);
    must(context->setInputShape(input.name, dims), "shape an input");
    must(context->setTensorAddress(input.name, buffers.in.at(input.name).device.get()),
         "bind an input");
  }

  void bind_output(const char* name) {
    const trt::Dims dims = context->getTensorShape(name);
    const Shape shape(dims.d, dims.d + dims.nbDims);
    const size_t size = element_size(engine->getTensorDataType(name));
    buffers.set_output(name, device_bytes(count_of(shape) * size), shape, size);
    must(context->setTensorAddress(name, buffers.out.at(name).device.get()), "bind an output");
  }

  void enqueue() { must(context->enqueueV3(buffers.stream), "run the engine"); }

  void capture() {
    cudaGraph_t recorded = nullptr;
    cudaGraphExec_t ready = nullptr;
    check(cudaStreamBeginCapture(buffers.stream, cudaStreamCaptureModeThreadLocal));
    enqueue();
    check(cudaStreamEndCapture(buffers.stream, &recorded));
    check(cudaGraphInstantiateWithFlags(&ready, recorded, 0));
    check(cudaGraphDestroy(recorded));
    graph.reset(ready, cudaGraphExecDestroy);
  }

  Buffers buffers;
  std::unique_ptr<trt::IRuntime> runtime;
  std::unique_ptr<trt::ICudaEngine> engine;
  std::unique_ptr<trt::IExecutionContext> context;
  std::shared_ptr<std::remove_pointer_t<cudaGraphExec_t>> graph;
};

// Runs the model once on these inputs, of the shapes that were tuned. Each stream needs its own,
// made on its thread.
Call make_call(const Inputs& inputs = sample_inputs) {
  check_inputs(inputs);
  const auto runner = std::make_shared<Runner>(inputs);
  return {[=] { runner->call(); }, [=](size_t place) { return runner->output(place); }};
}

int main(int argc, char** argv) { time_streams(make_call, argc, argv); }
