// Runs the model on TVM and an NVIDIA GPU as settings.json says, and times it.
// Start it in this folder:
//
//   libraries="-Wl,--no-as-needed -ltvm_ffi -ltvm_runtime -ltvm_runtime_cuda"
//   c++ -std=c++17 -O2 -pthread run.cpp -o run $libraries && ./run [SECONDS]

#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/module.h>

#include "run_support.hpp"

namespace ffi = tvm::ffi;

const int gpu = settings["gpu"]["index"].number();
const bool transfers = settings["gpu"]["transfers"].text == "timed";
const bool pinned = settings["gpu"]["pinned"].is_true();

struct Runner {
  explicit Runner(const Inputs& inputs) {
    const int cuda = kDLCUDA, cpu = kDLCPU, pooled = 2;
    machine->GetFunction("vm_initialization").value()(cuda, gpu, pooled, cpu, 0, pooled);
    for (const Input& input : inputs) {
      const DLDataType type = ffi::StringToDLDataType(input.type);
      const auto staged =
          allocate(ffi::Shape(input.shape), type, host, nullptr).cast<ffi::Tensor>();
      fill(input, staged.data_ptr());
      on_host.push_back(staged);
      on_gpu.push_back(
          allocate(ffi::Shape(input.shape), type, device, nullptr).cast<ffi::Tensor>());
      copy(staged, on_gpu.back());
    }
    wait(device, 0);
  }

  void call() {
    for (size_t i = 0; transfers && i < on_gpu.size(); ++i) {
      if (state_places.count(i) == 0) copy(on_host[i], on_gpu[i]);
    }
    const std::vector<ffi::AnyView> arguments(on_gpu.begin(), on_gpu.end());
    ffi::Any all;
    run.CallPacked(arguments.data(), static_cast<int>(arguments.size()), &all);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const ffi::Any value =
          outputs.size() == 1 ? all : all.cast<ffi::Array<ffi::Any>>()[static_cast<int64_t>(i)];
      take(outputs[i], value.cast<ffi::Tensor>());
    }
    wait(device, 0);
  }

  Output output(size_t place) const {
    const ffi::Tensor& result = results.at(outputs.at(place));
    const auto copied =
        allocate(ffi::Shape(result.shape()), result.dtype(), DLDevice{kDLCPU, 0}, nullptr)
            .cast<ffi::Tensor>();
    copy(result, copied);
    wait(device, 0);
    const auto* bytes = static_cast<const char*>(copied.data_ptr());
    return {{copied.shape().begin(), copied.shape().end()},
            {bytes, bytes + ffi::GetDataSize(copied.numel(), copied.dtype())}};
  }

  // Leaves an output in `results`: on the host with `transfers`, unless it is state.
  void take(const std::string& name, const ffi::Tensor& value) {
    bool is_state = false;
    for (size_t i = 0; i < on_gpu.size(); ++i) {
      const auto link = state.find(sample_inputs[i].name);
      if (link == state.end() || link->second != name) continue;
      on_gpu[i] = value;
      is_state = true;
    }
    ffi::Tensor& result = results[name];
    if (!transfers || is_state) {
      result = value;
      return;
    }
    const auto shape = value.shape();
    if (!result.defined() || !std::equal(shape.begin(), shape.end(), result.shape().begin())) {
      result = allocate(ffi::Shape(shape), value.dtype(), host, nullptr).cast<ffi::Tensor>();
    }
    copy(value, result);
  }

  const DLDevice device{kDLCUDA, gpu}, host{pinned ? kDLCUDAHost : kDLCPU, 0};
  const ffi::Module library = ffi::Module::LoadFromFile(model_file);
  const ffi::Module machine =
      library->GetFunction("vm_load_executable").value()().cast<ffi::Module>();
  const ffi::Function run = machine->GetFunction("main").value();
  const ffi::Function allocate =
      ffi::Function::GetGlobalRequired("runtime.TVMTensorAllocWithScope");
  const ffi::Function copy = ffi::Function::GetGlobalRequired("runtime.TVMTensorCopyFromTo");
  const ffi::Function wait = ffi::Function::GetGlobalRequired("runtime.Device_StreamSync");
  std::vector<ffi::Tensor> on_host, on_gpu;
  std::map<std::string, ffi::Tensor> results;
};

// Runs the model once on these inputs, of the shapes that were tuned. Each stream needs its own,
// made on its thread.
Call make_call(const Inputs& inputs = sample_inputs) {
  check_inputs(inputs);
  const auto runner = std::make_shared<Runner>(inputs);
  return {[=] { runner->call(); }, [=](size_t place) { return runner->output(place); }};
}

int main(int argc, char** argv) { time_streams(make_call, argc, argv); }
