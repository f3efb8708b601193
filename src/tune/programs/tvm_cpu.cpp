// Runs the model on TVM as settings.json says, and times it.
// Start it in this folder:
//
//   libraries="-Wl,--no-as-needed -ltvm_ffi -ltvm_runtime"
//   c++ -std=c++17 -O2 -pthread run.cpp -o run $libraries && ./run [SECONDS]

#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/module.h>

#include "run_support.hpp"

namespace ffi = tvm::ffi;

// Runs the model once on these inputs, of the shapes that were tuned. Each stream needs its own.
Call make_call(const Inputs& inputs = sample_inputs) {
  check_inputs(inputs);
  setenv("TVM_NUM_THREADS", settings["threads"].text.c_str(), 1);
  setenv("TVM_BIND_THREADS", "0", 1);
  const ffi::Module library = ffi::Module::LoadFromFile(model_file);
  const auto machine = library->GetFunction("vm_load_executable").value()().cast<ffi::Module>();
  const int cpu = kDLCPU, pooled = 2;
  machine->GetFunction("vm_initialization").value()(cpu, 0, pooled, cpu, 0, pooled);
  const auto allocate = ffi::Function::GetGlobalRequired("runtime.TVMTensorAllocWithScope");
  std::vector<ffi::Any> values;
  for (const Input& input : inputs) {
    values.push_back(allocate(ffi::Shape(input.shape), ffi::StringToDLDataType(input.type),
                              DLDevice{kDLCPU, 0}, nullptr));
    fill(input, values.back().cast<ffi::Tensor>().data_ptr());
  }
  const auto results = std::make_shared<ffi::Any>();
  const auto result = [library, machine, results](size_t place) {
    if (outputs.size() == 1) return *results;
    return results->cast<ffi::Array<ffi::Any>>()[static_cast<int64_t>(place)];
  };
  const auto run = [=, main = machine->GetFunction("main").value()]() mutable {
    const std::vector<ffi::AnyView> arguments(values.begin(), values.end());
    results->reset();
    main.CallPacked(arguments.data(), static_cast<int>(arguments.size()), results.get());
    for (const auto& [input, output] : state_places) values[input] = result(output);
  };
  return {run, [=](size_t place) {
            const auto tensor = result(place).cast<ffi::Tensor>();
            const char* bytes = static_cast<const char*>(tensor.data_ptr()) + tensor.byte_offset();
            return Output{{tensor.shape().begin(), tensor.shape().end()},
                          {bytes, bytes + ffi::GetDataSize(tensor.numel(), tensor.dtype())}};
          }};
}

int main(int argc, char** argv) { time_streams(make_call, argc, argv); }
