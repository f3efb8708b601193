// Runs the model on TVM as settings.json says, and times it.
// Start it in this folder:
//
//   libraries="-Wl,--no-as-needed -ltvm_ffi -ltvm_runtime"
//   c++ -std=c++17 -O2 -pthread run.cpp -o run $libraries && ./run [SECONDS]

#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/module.h>

#include "run_support.hpp"

// Returns a function that runs the model once. Each stream needs its own.
std::function<void()> make_call() {
  using namespace tvm::ffi;
  setenv("TVM_NUM_THREADS", settings["threads"].text.c_str(), 1);
  setenv("TVM_BIND_THREADS", "0", 1);
  const Module library = Module::LoadFromFile(model_file);
  const Module machine = library->GetFunction("vm_load_executable").value()().cast<Module>();
  const int cpu = kDLCPU, pooled = 2;
  machine->GetFunction("vm_initialization").value()(cpu, 0, pooled, cpu, 0, pooled);
  const Function allocate = Function::GetGlobalRequired("runtime.TVMTensorAllocWithScope");
  std::vector<Any> values;
  for (const Input& input : inputs) {
    values.push_back(
        allocate(Shape(input.shape), StringToDLDataType(input.type), DLDevice{kDLCPU, 0}, nullptr));
    fill(input, values.back().cast<Tensor>().data_ptr());
  }
  return [library, machine, values, run = machine->GetFunction("main").value()]() mutable {
    const std::vector<AnyView> arguments(values.begin(), values.end());
    Any results;
    run.CallPacked(arguments.data(), static_cast<int>(arguments.size()), &results);
    for (const auto& [input, output] : state_places) {
      values[input] =
          outputs.size() == 1 ? results : results.cast<Array<Any>>()[static_cast<int64_t>(output)];
    }
  };
}

int main(int argc, char** argv) { time_streams(make_call, argc, argv); }
