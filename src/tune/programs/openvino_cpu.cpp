// Runs the model on OpenVINO as settings.json says, and times it.
// Start it in this folder:
//
//   c++ -std=c++17 -O2 -pthread run.cpp -o run -lopenvino && ./run [SECONDS]

#include <openvino/openvino.hpp>

#include "run_support.hpp"

ov::CompiledModel load() {
  ov::Core core;
  for (const Setting& library : settings["op_libraries"].items) core.add_extension(library.text);
  const auto model = core.read_model(model_file);
  std::map<std::string, ov::PartialShape> shapes;
  for (const auto& port : model->inputs()) {
    for (const Input& input : inputs) {
      if (port.get_names().count(input.name)) shapes[input.name] = ov::PartialShape(input.shape);
    }
  }
  model->reshape(shapes);
  const Options properties = settings["options"].members();
  return core.compile_model(model, "CPU", ov::AnyMap(properties.begin(), properties.end()));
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
    if (streams == 1) {
      request.infer();
    } else {
      request.start_async();
      request.wait();
    }
    for (const auto& [input, output] : state)
      request.get_tensor(output).copy_to(request.get_tensor(input));
  };
}

int main(int argc, char** argv) { time_streams(make_call, argc, argv); }
