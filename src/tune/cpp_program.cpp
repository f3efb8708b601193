#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "tune/program_parts.hpp"
#include "tune/programs.hpp"

namespace infermeter {
namespace {

constexpr std::string_view cpp_frame =
    R"text(// Runs the model as `infermeter tune` chose, and times it. Start it in this folder.
// @summary@
//
//   c++ -std=c++17 -O2 -pthread run.cpp -o run @libraries@ && ./run [SECONDS]
@includes@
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
  std::vector<std::promise<void>> loaded(streams);
  std::vector<std::vector<double>> timed(streams);
  std::promise<void> start;
  const std::shared_future<void> started = start.get_future();
  std::vector<std::thread> threads;
  // A GPU's runtime keeps state for each thread, so a stream stays on the one that loaded it.
  for (int i = 0; i < streams; ++i) {
    const std::future<void> is_loaded = loaded[i].get_future();
    threads.emplace_back([&, i, started] {
      const std::function<void()> call = make_call();
      loaded[i].set_value();
      started.wait();
      time_calls(call, 0.2 * seconds);  // warms up
      timed[i] = time_calls(call, 0.8 * seconds);
    });
    is_loaded.wait();
  }
  start.set_value();
  for (std::thread& thread : threads) thread.join();
  std::vector<double> all;
  double rate = 0;
  for (const std::vector<double>& times : timed) {
    rate += batch * times.size() / std::accumulate(times.begin(), times.end(), 0.0);
    all.insert(all.end(), times.begin(), times.end());
  }
  std::sort(all.begin(), all.end());
  std::printf("median %.5g ms per call, %.1f samples/s\n", 1000 * all[all.size() / 2], rate);
}
)text";

constexpr std::string_view cpp_ort_options = R"text(Ort::Env& environment() {
  static Ort::Env only;
  return only;
}

Ort::SessionOptions session_options() {
  environment();  // a provider logs to it as soon as it is added
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(@threads@);
  options.SetGraphOptimizationLevel(@level@);
@options@  return options;
}

)text";

constexpr std::string_view cpp_ort_load = R"text(std::shared_ptr<Ort::Session> load() {
  return std::make_shared<Ort::Session>(environment(), model_file, session_options());
}

)text";

constexpr std::string_view cpp_ort_host_call =
    R"text(// Returns a function that runs the model once. Each stream needs its own.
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

constexpr std::string_view cpp_openvino_call = R"text(ov::CompiledModel load() {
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

constexpr std::string_view cpp_tvm_call =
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

std::string cpp_ort_option(const std::string& key, const std::string& value) {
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

std::string cpp_session_options(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  std::string options;
  for (const auto& [key, value] : ort_session_options(deployment))
    options += "  options." + cpp_ort_option(key, value) + ";\n";
  for (const std::string& library : config.runtime.op_libraries)
    options += "  options.RegisterCustomOpsLibrary(" + literal(library) + ");\n";
  if (overrides_tf32(config)) options += "  setenv(\"NVIDIA_TF32_OVERRIDE\", \"0\", 1);\n";
  return fill_in(cpp_ort_options, {{"threads", std::to_string(config.threads)},
                                   {"level", ort_level(config)},
                                   {"options", options}});
}

// For inputs and outputs on the host.
std::string cpp_ort_call(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  TextMap values = {
      {"session", shares_ort_session(config)
                      ? "static const auto session = load();"
                      : "const auto session = load();  // so that the streams run side by side"},
      {"strings", std::string(deployment.has_strings() ? ort_strings : "")},
      {"outputs", name_literals(config.outputs)},
      {"state", ""}};
  for (const auto& [input, output] : config.state) {
    values["state"] += fmt::format("    values->at({}) = std::move(results[{}]);  // the state\n",
                                   input_index(deployment, input), output_index(config, output));
  }
  return fill_in(cpp_ort_host_call, values);
}

std::string cpp_for_openvino(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  TextMap values = {{"extensions", ""}, {"options", ""}, {"state", ""}};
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
  return fill_in(cpp_openvino_call, values);
}

std::string cpp_for_tvm(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  std::string state;
  for (const auto& [input, output] : config.state) {
    state +=
        fmt::format("    values[{}] = results{};  // the state\n", input_index(deployment, input),
                    config.outputs.size() == 1
                        ? ""
                        : fmt::format(".cast<Array<Any>>()[{}]", output_index(config, output)));
  }
  return fill_in(cpp_tvm_call, {{"threads", std::to_string(config.threads)}, {"state", state}});
}

std::string cpp_pairs(std::string_view name, const TextMap& pairs) {
  return fmt::format("const std::map<std::string, std::string> {} = {{{}}};\n", name,
                     pair_literals(pairs, "{{{}, {}}}"));
}

std::string cpp_gpu_settings(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  return fmt::format(
      "constexpr int gpu = {};\n"
      "constexpr bool transfers = {};  // whether each call copies its inputs in and its outputs "
      "back\n"
      "constexpr bool pinned = {};\n"
      "const std::vector<const char*> outputs = {{{}}};\n"
      "// For each input that carries state, the output that feeds it.\n{}",
      config.gpu.index, config.gpu.time_transfers, config.gpu.pinned, name_literals(config.outputs),
      cpp_pairs("state", config.state));
}

ProgramText cpp_runtime(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  const OrtProviderOptions providers = ort_provider_options(deployment);
  ProgramText text;
  switch (program_kind(config).value()) {
    case ProgramKind::ort:
      return {{"#include <onnxruntime_cxx_api.h>"},
              cpp_session_options(deployment).append(cpp_ort_load) + cpp_ort_call(deployment)};
    case ProgramKind::openvino:
      return {{"#include <openvino/openvino.hpp>"}, cpp_for_openvino(deployment)};
    case ProgramKind::tvm:
      return {{"#include <tvm/ffi/container/tensor.h>", "#include <tvm/ffi/extra/module.h>"},
              cpp_for_tvm(deployment)};
    case ProgramKind::ort_cuda:
      text.code = fmt::format(
          "{}constexpr bool fixed_outputs = {};\nconst std::vector<std::string> cpu_inputs = "
          "{{{}}};\n{}{}\n{}",
          cpp_gpu_settings(deployment), reuses_outputs(deployment),
          name_literals(deployment.cpu_inputs), cpp_pairs("tensorrt_options", providers.tensorrt),
          cpp_pairs("cuda_options", providers.cuda), cpp_session_options(deployment));
      text.add_part("ort_cuda.hpp");
      break;
    case ProgramKind::ort_plugin:
      text.code = fmt::format(
          "const char* const plugin = {};\nconstexpr int plugin_device_index = {};\n{}\n{}",
          literal(config.device), plugin_device_index(config),
          cpp_pairs("plugin_options", providers.plugin), cpp_session_options(deployment));
      text.add_part("ort_plugin.hpp");
      text.code += cpp_ort_call(deployment);
      break;
    case ProgramKind::tvm_cuda:
      text.code = cpp_gpu_settings(deployment) + "\n";
      text.add_part("tvm_cuda.hpp");
      break;
    case ProgramKind::tensorrt:
      text.code = fmt::format("{}constexpr bool cuda_graph = {};\n\n", cpp_gpu_settings(deployment),
                              config.gpu.cuda_graph);
      text.add_part("tensorrt_cuda.hpp");
      break;
  }
  return text;
}

std::string cpp_libraries(ProgramKind kind) {
  const std::string tvm = "-Wl,--no-as-needed -ltvm_ffi -ltvm_runtime";
  const std::map<ProgramKind, std::string> libraries = {
      {ProgramKind::ort, "-lonnxruntime"},
      {ProgramKind::ort_cuda, "-lonnxruntime -lcudart"},
      {ProgramKind::ort_plugin, "-lonnxruntime"},
      {ProgramKind::openvino, "-lopenvino"},
      {ProgramKind::tvm, tvm},
      {ProgramKind::tvm_cuda, tvm + " -ltvm_runtime_cuda"},
      {ProgramKind::tensorrt, "-lnvinfer -lcudart"}};
  return libraries.at(kind);
}

// The runtime's headers, and then the standard library's, which have no extension.
std::string cpp_includes(std::set<std::string> lines) {
  for (const char* name :
       {"algorithm", "chrono", "cstdio", "cstdlib", "cstring", "fstream", "functional", "future",
        "memory", "numeric", "string", "thread", "vector"}) {
    lines.insert(fmt::format("#include <{}>", name));
  }
  std::string runtime;
  std::string standard;
  for (const std::string& line : lines) (contains(line, ".") ? runtime : standard) += line + "\n";
  return runtime + "\n" + standard;
}

}  // namespace

std::string cpp_program(const Deployment& deployment) {
  const bool is_ort = deployment.config.backend == "ort";
  std::string inputs;
  for (const auto& [port, offset, bytes] : deployment.inputs) {
    inputs += fmt::format("    {{{}, {}, {{{}}}, {}, {}}},\n", literal(port.name),
                          is_ort ? ort_type(port.type) : literal(name_of(port.type)),
                          fmt::join(port.shape, ", "), offset, bytes);
  }
  const ProgramText runtime = cpp_runtime(deployment);
  return fill_in(cpp_frame, {{"summary", join(program_notes(deployment), "\n// ")},
                             {"libraries", cpp_libraries(program_kind(deployment.config).value())},
                             {"includes", cpp_includes(runtime.imports)},
                             {"model", literal(deployment.model_file)},
                             {"batch", std::to_string(deployment.batch)},
                             {"streams", std::to_string(deployment.config.streams)},
                             {"type", is_ort ? "ONNXTensorElementDataType" : "std::string"},
                             {"inputs", inputs},
                             {"runtime", std::string(trim(runtime.code))}});
}

}  // namespace infermeter
