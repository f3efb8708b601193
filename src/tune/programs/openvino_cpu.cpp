// Runs the model on OpenVINO as settings.json says, and times it.
// Start it in this folder:
//
//   c++ -std=c++17 -O2 -pthread run.cpp -o run -lopenvino && ./run [SECONDS]

#include <mutex>
#include <openvino/openvino.hpp>

#include "run_support.hpp"

// Compiles the model for one shape of each input, in which an open size is -1.
ov::CompiledModel load(const std::vector<Shape>& shapes) {
  ov::Core core;
  for (const char* library : settings["op_libraries"].texts()) core.add_extension(path_of(library));
  const auto model = core.read_model(model_file);
  std::map<std::string, ov::PartialShape> named;
  for (const auto& port : model->inputs()) {
    for (size_t i = 0; i < shapes.size(); ++i) {
      const char* name = sample_inputs[i].name;
      if (port.get_names().count(name)) named[name] = ov::PartialShape(shapes[i]);
    }
  }
  model->reshape(named);
  const Options properties = settings["options"].members();
  return core.compile_model(model, "CPU", ov::AnyMap(properties.begin(), properties.end()));
}

// Fixed shapes get faster kernels, so those that were timed have a compilation of their own.
ov::CompiledModel compiled_for(const Inputs& inputs) {
  static std::map<std::vector<Shape>, ov::CompiledModel> compiled;
  static std::mutex mutex;
  std::vector<Shape> timed, open;
  bool is_timed = true;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Setting& takes = settings["inputs"].items[i]["takes"];
    timed.push_back(sample_inputs[i].shape);
    open.push_back(takes.items.empty() ? Shape(inputs[i].shape.size(), -1) : shape_in(takes));
    is_timed = is_timed && inputs[i].shape == timed[i];
  }
  const std::vector<Shape>& shapes = is_timed ? timed : open;
  const std::lock_guard lock(mutex);
  if (compiled.count(shapes) == 0) compiled.emplace(shapes, load(shapes));
  return compiled.at(shapes);
}

// Runs the model once on these inputs, of any shape that it takes. Each stream needs its own.
Call make_call(const Inputs& inputs = sample_inputs) {
  check_inputs(inputs);
  ov::CompiledModel compiled = compiled_for(inputs);
  ov::InferRequest request = compiled.create_infer_request();
  for (const auto& port : compiled.inputs()) {
    for (const Input& input : inputs) {
      if (port.get_names().count(input.name) == 0) continue;
      ov::Tensor tensor = request.get_tensor(port);
      tensor.set_shape(ov::Shape(input.shape.begin(), input.shape.end()));
      fill(input, tensor.data());
    }
  }
  const auto run = [request]() mutable {
    if (streams == 1) {
      request.infer();
    } else {
      request.start_async();
      request.wait();
    }
    for (const auto& [input, output] : state)
      request.get_tensor(output).copy_to(request.get_tensor(input));
  };
  return {run, [request](size_t place) mutable {
            ov::Tensor tensor = request.get_tensor(outputs.at(place));
            const ov::Shape& shape = tensor.get_shape();
            const auto* bytes = static_cast<const char*>(tensor.data());
            return Output{{shape.begin(), shape.end()}, {bytes, bytes + tensor.get_byte_size()}};
          }};
}

int main(int argc, char** argv) { time_streams(make_call, argc, argv); }
