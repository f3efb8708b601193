#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "tune/programs.hpp"

namespace infermeter {
namespace {

constexpr std::string_view frame =
    R"py("""Runs the model as `infermeter tune` chose, and times it: python run.py [SECONDS]

@summary@
"""

@os@import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import @module@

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
    calls = [make_call(sample_inputs()) for _ in range(STREAMS)]
    with ThreadPoolExecutor(STREAMS) as pool:
        for share in (0.2, 0.8):  # the first pass warms up
            timed = list(pool.map(time_calls, calls, [share * seconds] * STREAMS))
    median = statistics.median(each for times in timed for each in times)
    rate = BATCH * sum(len(times) / sum(times) for times in timed)
    print(f"median {1000 * median:.5g} ms per call, {rate:.1f} samples/s")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 3)
)py";

constexpr std::string_view read_strings = R"py(    if dtype == "string":
        return np.array(data.tobytes().decode().split("\0")[:-1], object).reshape(shape)
)py";

constexpr std::string_view ort_session = R"py(def load():
    options = ort.SessionOptions()
    options.intra_op_num_threads = @threads@
    options.graph_optimization_level = ort.GraphOptimizationLevel.@level@
@options@    return ort.InferenceSession(MODEL, options, providers=["CPUExecutionProvider"])


@shared@OUTPUTS = [@outputs@]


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

constexpr std::string_view openvino_call = R"py(def load():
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

constexpr std::string_view tvm_call = R"py(def make_call(inputs):
    """Returns a function that runs the model once. Each stream needs its own."""
    run = tvm.runtime.vm.VirtualMachine(tvm.runtime.load_module(MODEL), tvm.cpu())["main"]
    arguments = {name: tvm.runtime.tensor(array) for name, array in inputs.items()}

    def call():
        outputs = run(*arguments.values())
@state@        return outputs

    return call
)py";

std::string ort_option(const std::string& key, const std::string& value) {
  const int64_t count = option_count(value);
  if (key == "enable_cpu_mem_arena" || key == "enable_mem_pattern")
    return fmt::format("{} = {}", key, count != 0 ? "True" : "False");
  if (key == "execution_mode")
    return key + " = ort.ExecutionMode.ORT_" + (count != 0 ? "PARALLEL" : "SEQUENTIAL");
  if (key == "inter_op_num_threads") return fmt::format("{} = {}", key, count);
  return fmt::format("add_session_config_entry({}, {})", literal(key), literal(value));
}

std::string for_ort(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  std::string options;
  for (const auto& [key, value] : deployment.options)
    options += "    options." + ort_option(key, value) + "\n";
  for (const std::string& library : config.runtime.op_libraries)
    options += "    options.register_custom_ops_library(" + literal(library) + ")\n";
  std::string state;
  for (const auto& [input, output] : config.state) {
    state += fmt::format("        inputs[{}] = outputs[{}]\n", literal(input),
                         output_index(config, output));
  }
  const bool binds = deployment.has_fixed_outputs && state.empty() && !deployment.has_strings();
  const bool shares = config.threads == 1 || config.streams == 1;
  return fill_in(std::string(ort_session).append(binds ? ort_bound_call : ort_plain_call),
                 {{"threads", std::to_string(config.threads)},
                  {"level", ort_level(config)},
                  {"options", options},
                  {"shared", shares ? "SESSION = load()\n" : ""},
                  {"session", shares ? "SESSION" : "load()  # for a thread pool of its own"},
                  {"outputs", output_literals(config)},
                  {"state", state}});
}

std::string for_openvino(const Deployment& deployment) {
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
  return fill_in(openvino_call, values);
}

std::string for_tvm(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  std::string state;
  for (const auto& [input, output] : config.state) {
    state += fmt::format(
        "        arguments[{}] = outputs{}\n", literal(input),
        config.outputs.size() == 1 ? "" : fmt::format("[{}]", output_index(config, output)));
  }
  return fmt::format("os.environ.update(TVM_NUM_THREADS=\"{}\", TVM_BIND_THREADS=\"0\")\n\n\n",
                     config.threads) +
         fill_in(tvm_call, {{"state", state}});
}

}  // namespace

std::string python_program(const Deployment& deployment) {
  const std::string& backend = deployment.config.backend;
  std::string inputs;
  for (const auto& [port, offset, bytes] : deployment.inputs) {
    inputs += fmt::format("        {}: read(\"{}\", {}, {}, {}),\n", literal(port.name),
                          name_of(port.type), port.shape, offset, bytes);
  }
  const auto writer = backend == "ort" ? for_ort : (backend == "tvm" ? for_tvm : for_openvino);
  const std::map<std::string, std::string> modules = {
      {"ort", "onnxruntime as ort"}, {"openvino", "openvino as ov"}, {"tvm", "tvm"}};
  return fill_in(frame,
                 {{"summary", deployment.summary},
                  {"os", backend == "tvm" ? "import os\n" : ""},
                  {"module", modules.at(backend)},
                  {"model", literal(deployment.model_file)},
                  {"batch", std::to_string(deployment.batch)},
                  {"streams", std::to_string(deployment.config.streams)},
                  {"read_strings", std::string(deployment.has_strings() ? read_strings : "")},
                  {"inputs", inputs},
                  {"runtime", writer(deployment)}});
}

}  // namespace infermeter
