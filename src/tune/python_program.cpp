#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "tune/program_parts.hpp"
#include "tune/programs.hpp"

namespace infermeter {
namespace {

constexpr std::string_view python_frame =
    R"py("""Runs the model as `infermeter tune` chose, and times it: python run.py [SECONDS]

@summary@
"""

@imports@
HERE = Path(__file__).resolve().parent
MODEL = str(HERE / @model@)
BATCH, STREAMS = @batch@, @streams@


def read(dtype, shape, offset, size):
    data = np.fromfile(HERE / "inputs.bin", np.uint8, size, offset=offset)
@read_strings@    return data.view(dtype).reshape(shape)


def sample_inputs():
    """The values that were timed. Put your own here."""
    return {
@inputs@    }


@runtime@


def time_calls(call, seconds):
    times, now = [], time.perf_counter()
    end = now + seconds
    while now < end:
        call()
        before, now = now, time.perf_counter()
        times.append(now - before)
    return times


def main(seconds):
    # A GPU's runtime keeps state for each thread, so a stream stays on the one that loaded it.
    threads = [ThreadPoolExecutor(1) for _ in range(STREAMS)]
    calls = {thread: thread.submit(make_call, sample_inputs()).result() for thread in threads}
    for share in (0.2, 0.8):  # the first pass warms up
        running = [thread.submit(time_calls, calls[thread], share * seconds) for thread in threads]
        timed = [each.result() for each in running]
    median = statistics.median(each for times in timed for each in times)
    rate = BATCH * sum(len(times) / sum(times) for times in timed)
    print(f"median {1000 * median:.5g} ms per call, {rate:.1f} samples/s")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 3)
)py";

constexpr std::string_view read_strings = R"py(    if dtype == "string":
        return np.array(data.tobytes().decode().split("\0")[:-1], object).reshape(shape)
)py";

constexpr std::string_view python_ort_options = R"py(def session_options():
    options = ort.SessionOptions()
    options.intra_op_num_threads = @threads@
    options.graph_optimization_level = ort.GraphOptimizationLevel.@level@
@options@    return options


)py";

constexpr std::string_view python_ort_load = R"py(def load():
    return ort.InferenceSession(MODEL, session_options(), providers=["CPUExecutionProvider"])


)py";

constexpr std::string_view python_ort_session = R"py(@shared@OUTPUTS = [@outputs@]


def make_call(inputs):
    """Returns a function that runs the model once. Each stream needs its own."""
    session = @session@
)py";

constexpr std::string_view ort_bound_call = R"py(    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    for name in OUTPUTS:
        binding.bind_output(name)

    def call():
        session.run_with_iobinding(binding)
        return binding, inputs  # binding.copy_outputs_to_cpu() gives the results

    return call
)py";

constexpr std::string_view ort_plain_call = R"py(
    def call():
        outputs = session.run(OUTPUTS, inputs)
@state@        return outputs

    return call
)py";

constexpr std::string_view python_openvino_call = R"py(def load():
    core = ov.Core()
@extensions@    model = core.read_model(MODEL)
    used = {name for port in model.inputs for name in port.names}
    shapes = {@shapes@}
    model.reshape({name: shape for name, shape in shapes.items() if name in used})
    properties = {
@options@    }
    return core.compile_model(model, "CPU", properties)


COMPILED = load()


def make_call(inputs):
    """Returns a function that runs the model once. Each stream needs its own."""
    request = COMPILED.create_infer_request()
    for port in COMPILED.inputs:
        for name in port.names & inputs.keys():
            request.get_tensor(port).data[...] = inputs[name]

    def call():
@infer@@state@        return request  # request.results holds the results

    return call
)py";

constexpr std::string_view python_tvm_call = R"py(def make_call(inputs):
    """Returns a function that runs the model once. Each stream needs its own."""
    run = tvm.runtime.vm.VirtualMachine(tvm.runtime.load_module(MODEL), tvm.cpu())["main"]
    arguments = {name: tvm.runtime.tensor(array) for name, array in inputs.items()}

    def call():
        outputs = run(*arguments.values())
@state@        return outputs

    return call
)py";

std::string python_bool(bool value) { return value ? "True" : "False"; }

std::string python_ort_option(const std::string& key, const std::string& value) {
  const int64_t count = option_count(value);
  if (key == "enable_cpu_mem_arena" || key == "enable_mem_pattern")
    return fmt::format("{} = {}", key, python_bool(count != 0));
  if (key == "execution_mode")
    return key + " = ort.ExecutionMode.ORT_" + (count != 0 ? "PARALLEL" : "SEQUENTIAL");
  if (key == "inter_op_num_threads") return fmt::format("{} = {}", key, count);
  return fmt::format("add_session_config_entry({}, {})", literal(key), literal(value));
}

std::string python_session_options(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  std::string options;
  for (const auto& [key, value] : ort_session_options(deployment))
    options += "    options." + python_ort_option(key, value) + "\n";
  for (const std::string& library : config.runtime.op_libraries)
    options += "    options.register_custom_ops_library(" + literal(library) + ")\n";
  return fill_in(python_ort_options, {{"threads", std::to_string(config.threads)},
                                      {"level", ort_level(config)},
                                      {"options", options}});
}

// For inputs and outputs on the host.
std::string python_ort_call(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  std::string state;
  for (const auto& [input, output] : config.state) {
    state += fmt::format("        inputs[{}] = outputs[{}]\n", literal(input),
                         output_index(config, output));
  }
  // A provider with memory of its own would copy a bound input only once.
  const bool binds = deployment.has_fixed_outputs && state.empty() && !deployment.has_strings() &&
                     program_kind(config) == ProgramKind::ort;
  const bool shares = shares_ort_session(config);
  return fill_in(
      std::string(python_ort_session).append(binds ? ort_bound_call : ort_plain_call),
      {{"shared", shares ? "SESSION = load()\n" : ""},
       {"session", shares ? "SESSION" : "load()  # so that the streams run side by side"},
       {"outputs", name_literals(config.outputs)},
       {"state", state}});
}

std::string python_dict(const TextMap& pairs) { return "{" + pair_literals(pairs, "{}: {}") + "}"; }

// The C interface takes 1 and 0 for these options of TensorRT's provider, but Python only words.
bool is_tensorrt_switch(std::string_view key) {
  constexpr auto others = std::to_array<std::string_view>(
      {"trt_detailed_build_log", "trt_dump_ep_context_model", "trt_dump_subgraphs",
       "trt_engine_hw_compatible", "trt_force_sequential_engine_build",
       "trt_int8_use_native_calibration_table", "trt_layer_norm_fp32_fallback"});
  return key.ends_with("_enable") || std::ranges::count(others, key) > 0;
}

std::string python_providers(const Deployment& deployment) {
  auto [plugin, cuda, tensorrt] = ort_provider_options(deployment);
  for (auto& [key, value] : tensorrt) {
    if (is_tensorrt_switch(key)) value = python_bool(option_count(value) != 0);
  }
  std::string text = "PROVIDERS = {\n";
  if (!tensorrt.empty())
    text += "    \"TensorrtExecutionProvider\": " + python_dict(tensorrt) + ",\n";
  return text + "    \"CUDAExecutionProvider\": " + python_dict(cuda) + ",\n}\n";
}

std::string python_gpu_settings(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  return fmt::format(
      "GPU = {}\n"
      "TRANSFERS = {}  # whether each call copies its inputs in and its outputs back\n"
      "PINNED = {}\n"
      "OUTPUTS = [{}]\n"
      "STATE = {}  # for each input that carries state, the output that feeds it\n",
      config.gpu.index, python_bool(config.gpu.time_transfers), python_bool(config.gpu.pinned),
      name_literals(config.outputs), python_dict(config.state));
}

std::string python_for_openvino(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  std::map<std::string, std::string> values = {{"extensions", ""}, {"options", ""}, {"state", ""}};
  for (const std::string& library : config.runtime.op_libraries)
    values["extensions"] += "    core.add_extension(" + literal(library) + ")\n";
  std::vector<std::string> shapes;
  for (const auto& [name, shape] : config.input_shapes) {
    if (!shape.empty()) shapes.push_back(fmt::format("{}: {}", literal(name), shape));
  }
  values["shapes"] = join(shapes, ", ");
  for (const auto& [key, value] : deployment.options)
    values["options"] += fmt::format("        {}: {},\n", literal(key), literal(value));
  values["infer"] = config.streams == 1 ? "        request.infer(share_outputs=True)\n"
                                        : "        request.start_async()\n        request.wait()\n";
  for (const auto& [input, output] : config.state) {
    values["state"] +=
        fmt::format("        request.get_tensor({}).copy_to(request.get_tensor({}))\n",
                    literal(output), literal(input));
  }
  return fill_in(python_openvino_call, values);
}

std::string python_for_tvm(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  std::string state;
  for (const auto& [input, output] : config.state) {
    state += fmt::format(
        "        arguments[{}] = outputs{}\n", literal(input),
        config.outputs.size() == 1 ? "" : fmt::format("[{}]", output_index(config, output)));
  }
  return fmt::format("os.environ.update(TVM_NUM_THREADS=\"{}\", TVM_BIND_THREADS=\"0\")\n\n\n",
                     config.threads) +
         fill_in(python_tvm_call, {{"state", state}});
}

void add_python_ort_cuda(const Deployment& deployment, ProgramText& text) {
  text.code += python_gpu_settings(deployment) + python_providers(deployment) +
               "FIXED_OUTPUTS = " + python_bool(reuses_outputs(deployment)) + "\n" +
               "CPU_INPUTS: list[str] = [" + name_literals(deployment.cpu_inputs) + "]\n";
  if (overrides_tf32(deployment.config)) {
    text.imports.insert("import os");
    text.code += "os.environ[\"NVIDIA_TF32_OVERRIDE\"] = \"0\"\n";
  }
  text.code += "\n\n" + python_session_options(deployment);
  text.add_part("ort_cuda.py");
}

ProgramText python_runtime(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  ProgramText text;
  switch (program_kind(config).value()) {
    case ProgramKind::ort:
      return {
          {"import onnxruntime as ort"},
          python_session_options(deployment).append(python_ort_load) + python_ort_call(deployment)};
    case ProgramKind::openvino:
      return {{"import openvino as ov"}, python_for_openvino(deployment)};
    case ProgramKind::tvm:
      return {{"import os", "import tvm"}, python_for_tvm(deployment)};
    case ProgramKind::ort_cuda:
      add_python_ort_cuda(deployment, text);
      break;
    case ProgramKind::ort_plugin:
      text.code = fmt::format("PLUGIN, PLUGIN_DEVICE = {}, {}\nPLUGIN_OPTIONS = {}\n\n\n{}",
                              literal(config.device), plugin_device_index(config),
                              python_dict(ort_provider_options(deployment).plugin),
                              python_session_options(deployment));
      text.add_part("ort_plugin.py");
      text.code += python_ort_call(deployment);
      break;
    case ProgramKind::tvm_cuda:
      text.code = python_gpu_settings(deployment) + "\n\n";
      text.add_part("tvm_cuda.py");
      break;
    case ProgramKind::tensorrt:
      text.code = python_gpu_settings(deployment) +
                  "CUDA_GRAPH = " + python_bool(config.gpu.cuda_graph) + "\n\n\n";
      text.add_part("tensorrt_cuda.py");
      break;
  }
  return text;
}

// In the usual order: the standard library's modules, its names, and then other packages.
std::string python_imports(std::set<std::string> lines) {
  lines.insert({"import statistics", "import sys", "import time", "import numpy as np",
                "from concurrent.futures import ThreadPoolExecutor", "from pathlib import Path"});
  const std::set<std::string> packages = {"numpy", "onnxruntime", "openvino", "tensorrt", "tvm"};
  std::string modules;
  std::string names;
  std::string others;
  for (const std::string& line : lines) {
    std::string& standard = line.starts_with("from ") ? names : modules;
    (packages.contains(split(line, " ").at(1)) ? others : standard) += line + "\n";
  }
  return modules + names + "\n" + others;
}

}  // namespace

std::string python_program(const Deployment& deployment) {
  std::string inputs;
  for (const auto& [port, offset, bytes] : deployment.inputs) {
    inputs += fmt::format("        {}: read(\"{}\", {}, {}, {}),\n", literal(port.name),
                          name_of(port.type), port.shape, offset, bytes);
  }
  const ProgramText runtime = python_runtime(deployment);
  return fill_in(python_frame,
                 {{"summary", join(program_notes(deployment), "\n")},
                  {"imports", python_imports(runtime.imports)},
                  {"model", literal(deployment.model_file)},
                  {"batch", std::to_string(deployment.batch)},
                  {"streams", std::to_string(deployment.config.streams)},
                  {"read_strings", std::string(deployment.has_strings() ? read_strings : "")},
                  {"inputs", inputs},
                  {"runtime", std::string(trim(runtime.code))}});
}

}  // namespace infermeter
