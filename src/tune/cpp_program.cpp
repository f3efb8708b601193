#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "tune/programs.hpp"

namespace infermeter {
namespace {

constexpr std::string_view frame_in_cpp =
    R"text(// Runs the model as `infermeter tune` chose, and times it. Start it in this folder.
// @summary@
//
//   c++ -std=c++17 -O2 -pthread run.cpp -o run @libraries@ && ./run [SECONDS]
@headers@

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <future>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

const char* const model_file = @model@;
constexpr int batch = @batch@, streams = @streams@;

struct Input {
  const char* name;
  @type@ type;
  std::vector<int64_t> shape;
  size_t offset, size;
};

const std::vector<Input> inputs = {
@inputs@};

// The values that were timed. Put your own here.
void fill(const Input& input, void* data) {
  std::ifstream file("inputs.bin", std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.seekg(input.offset).read(static_cast<char*>(data), input.size);
}

@runtime@
std::vector<double> time_calls(const std::function<void()>& call, double seconds) {
  std::vector<double> times;
  auto before = std::chrono::steady_clock::now();
  for (double spent = 0; spent < seconds; spent += times.back()) {
    call();
    const auto now = std::chrono::steady_clock::now();
    times.push_back(std::chrono::duration<double>(now - before).count());
    before = now;
  }
  return times;
}

int main(int argc, char** argv) {
  const double seconds = argc > 1 ? std::max(std::atof(argv[1]), 0.001) : 3;
  std::vector<std::function<void()>> calls(streams);
  std::generate(calls.begin(), calls.end(), make_call);
  std::vector<std::future<std::vector<double>>> running;
  for (const auto& call : calls) {
    running.push_back(std::async(std::launch::async, [&] {
      time_calls(call, 0.2 * seconds);  // warms up
      return time_calls(call, 0.8 * seconds);
    }));
  }
  std::vector<double> all;
  double rate = 0;
  for (auto& stream : running) {
    const std::vector<double> times = stream.get();
    rate += batch * times.size() / std::accumulate(times.begin(), times.end(), 0.0);
    all.insert(all.end(), times.begin(), times.end());
  }
  std::sort(all.begin(), all.end());
  std::printf("median %.5g ms per call, %.1f samples/s\n", 1000 * all[all.size() / 2], rate);
}
)text";

constexpr std::string_view ort_call = R"text(std::shared_ptr<Ort::Session> load() {
  static Ort::Env environment;
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(@threads@);
  options.SetGraphOptimizationLevel(@level@);
@options@  return std::make_shared<Ort::Session>(environment, model_file, options);
}

// Returns a function that runs the model once. Each stream needs its own.
std::function<void()> make_call() {
  @session@
  std::vector<const char*> names;
  const auto values = std::make_shared<std::vector<Ort::Value>>();
  for (const Input& input : inputs) {
    names.push_back(input.name);
    Ort::Value& value = values->emplace_back(Ort::Value::CreateTensor(
        Ort::AllocatorWithDefaultOptions(), input.shape.data(), input.shape.size(), input.type));
@strings@    fill(input, value.GetTensorMutableRawData());
  }
  const std::vector<const char*> outputs = {@outputs@};
  return [=] {
    auto results = session->Run(Ort::RunOptions(nullptr), names.data(), values->data(), names.size(),
                                outputs.data(), outputs.size());
@state@  };
}
)text";

constexpr std::string_view ort_strings =
    R"text(    if (input.type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
      std::string text(input.size, '\0');
      fill(input, text.data());
      for (size_t at = 0, i = 0; at < text.size(); at = text.find('\0', at) + 1) {
        value.FillStringTensorElement(&text[at], i++);
      }
      continue;
    }
)text";

constexpr std::string_view openvino_call_in_cpp = R"text(ov::CompiledModel load() {
  ov::Core core;
@extensions@  const auto model = core.read_model(model_file);
  std::map<std::string, ov::PartialShape> shapes;
  for (const auto& port : model->inputs()) {
    for (const Input& input : inputs) {
      if (port.get_names().count(input.name)) shapes[input.name] = ov::PartialShape(input.shape);
    }
  }
  model->reshape(shapes);
  const ov::AnyMap properties = {
@options@  };
  return core.compile_model(model, "CPU", properties);
}

// Returns a function that runs the model once. Each stream needs its own.
std::function<void()> make_call() {
  static ov::CompiledModel compiled = load();
  ov::InferRequest request = compiled.create_infer_request();
  for (const auto& port : compiled.inputs()) {
    for (const Input& input : inputs) {
      if (port.get_names().count(input.name)) fill(input, request.get_tensor(port).data());
    }
  }
  return [request]() mutable {
@infer@@state@  };
}
)text";

constexpr std::string_view tvm_call_in_cpp =
    R"text(// Returns a function that runs the model once. Each stream needs its own.
std::function<void()> make_call() {
  using namespace tvm::ffi;
  setenv("TVM_NUM_THREADS", "@threads@", 1);
  setenv("TVM_BIND_THREADS", "0", 1);
  const Module library = Module::LoadFromFile(std::string("./") + model_file);
  const Module machine = library->GetFunction("vm_load_executable").value()().cast<Module>();
  const int cpu = kDLCPU, pooled = 2;
  machine->GetFunction("vm_initialization").value()(cpu, 0, pooled, cpu, 0, pooled);
  const Function allocate = Function::GetGlobalRequired("runtime.TVMTensorAllocWithScope");
  std::vector<Any> values;
  for (const Input& input : inputs) {
    values.push_back(allocate(Shape(input.shape), StringToDLDataType(input.type),
                              DLDevice{kDLCPU, 0}, nullptr));
    fill(input, values.back().cast<Tensor>().data_ptr());
  }
  return [library, machine, values, run = machine->GetFunction("main").value()]() mutable {
    const std::vector<AnyView> arguments(values.begin(), values.end());
    Any results;
    run.CallPacked(arguments.data(), arguments.size(), &results);
@state@  };
}
)text";

size_t input_index(const Deployment& deployment, const std::string& name) {
  const auto& inputs = deployment.inputs;
  return std::ranges::find(inputs, name, [](const auto& input) { return input.port.name; }) -
         inputs.begin();
}

std::string ort_option_in_cpp(const std::string& key, const std::string& value) {
  const int64_t count = option_count(value);
  const std::string verb = count != 0 ? "Enable" : "Disable";
  if (key == "enable_cpu_mem_arena") return verb + "CpuMemArena()";
  if (key == "enable_mem_pattern") return verb + "MemPattern()";
  if (key == "execution_mode")
    return fmt::format("SetExecutionMode(ORT_{})", count != 0 ? "PARALLEL" : "SEQUENTIAL");
  if (key == "inter_op_num_threads") return fmt::format("SetInterOpNumThreads({})", count);
  return fmt::format("AddConfigEntry({}, {})", literal(key), literal(value));
}

std::string ort_type(ElementType type) {
  std::string name(name_of(type));
  if (type == ElementType::float32) name = "float";
  if (type == ElementType::float64) name = "double";
  for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
  return "ONNX_TENSOR_ELEMENT_DATA_TYPE_" + name;
}

using Values = std::map<std::string, std::string>;

Values for_ort_in_cpp(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  Values values = {
      {"threads", std::to_string(config.threads)},
      {"level", ort_level(config)},
      {"options", ""},
      {"session", config.threads == 1 || config.streams == 1
                      ? "static const auto session = load();"
                      : "const auto session = load();  // for a thread pool of its own"},
      {"strings", std::string(deployment.has_strings() ? ort_strings : "")},
      {"outputs", output_literals(config)},
      {"state", ""}};
  for (const auto& [key, value] : deployment.options)
    values["options"] += "  options." + ort_option_in_cpp(key, value) + ";\n";
  for (const std::string& library : config.runtime.op_libraries)
    values["options"] += "  options.RegisterCustomOpsLibrary(" + literal(library) + ");\n";
  for (const auto& [input, output] : config.state) {
    values["state"] += fmt::format("    values->at({}) = std::move(results[{}]);  // the state\n",
                                   input_index(deployment, input), output_index(config, output));
  }
  return {{"headers", "#include <onnxruntime_cxx_api.h>"},
          {"libraries", "-lonnxruntime"},
          {"runtime", fill_in(ort_call, values)}};
}

Values for_openvino_in_cpp(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  Values values = {{"extensions", ""}, {"options", ""}, {"state", ""}};
  for (const std::string& library : config.runtime.op_libraries)
    values["extensions"] += "  core.add_extension(" + literal(library) + ");\n";
  for (const auto& [key, value] : deployment.options)
    values["options"] += fmt::format("      {{{}, {}}},\n", literal(key), literal(value));
  values["infer"] = config.streams == 1 ? "    request.infer();\n"
                                        : "    request.start_async();\n    request.wait();\n";
  for (const auto& [input, output] : config.state) {
    values["state"] += fmt::format("    request.get_tensor({}).copy_to(request.get_tensor({}));\n",
                                   literal(output), literal(input));
  }
  return {{"headers", "#include <openvino/openvino.hpp>"},
          {"libraries", "-lopenvino"},
          {"runtime", fill_in(openvino_call_in_cpp, values)}};
}

Values for_tvm_in_cpp(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  std::string state;
  for (const auto& [input, output] : config.state) {
    state +=
        fmt::format("    values[{}] = results{};  // the state\n", input_index(deployment, input),
                    config.outputs.size() == 1
                        ? ""
                        : fmt::format(".cast<Array<Any>>()[{}]", output_index(config, output)));
  }
  return {{"headers", "#include <tvm/ffi/container/tensor.h>\n#include <tvm/ffi/extra/module.h>"},
          {"libraries", "-Wl,--no-as-needed -ltvm_ffi -ltvm_runtime"},
          {"runtime", fill_in(tvm_call_in_cpp,
                              {{"threads", std::to_string(config.threads)}, {"state", state}})}};
}

}  // namespace

std::string cpp_program(const Deployment& deployment) {
  const std::string& backend = deployment.config.backend;
  const bool is_ort = backend == "ort";
  Values values = (is_ort ? for_ort_in_cpp
                          : (backend == "tvm" ? for_tvm_in_cpp : for_openvino_in_cpp))(deployment);
  values.insert({{"summary", deployment.summary},
                 {"model", literal(deployment.model_file)},
                 {"batch", std::to_string(deployment.batch)},
                 {"streams", std::to_string(deployment.config.streams)},
                 {"type", is_ort ? "ONNXTensorElementDataType" : "std::string"},
                 {"inputs", ""}});
  for (const auto& [port, offset, bytes] : deployment.inputs) {
    values["inputs"] += fmt::format("    {{{}, {}, {{{}}}, {}, {}}},\n", literal(port.name),
                                    is_ort ? ort_type(port.type) : literal(name_of(port.type)),
                                    fmt::join(port.shape, ", "), offset, bytes);
  }
  return fill_in(frame_in_cpp, values);
}

}  // namespace infermeter
