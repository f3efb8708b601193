// Runs the model on ONNX Runtime's CPU provider as settings.json says, and times it.
// Start it in this folder:
//
//   c++ -std=c++17 -O2 -pthread run.cpp -o run -lonnxruntime && ./run [SECONDS]

#include "run_ort.hpp"

std::shared_ptr<Ort::Session> load() {
  return std::make_shared<Ort::Session>(environment(), model_file.c_str(), session_options());
}

// Runs the model once on these inputs, of any shape that it takes. Each stream needs its own.
Call make_call(const Inputs& inputs = sample_inputs) {
  // Calls on one session share its thread pool, so only those with none run side by side.
  if (streams > 1 && settings["threads"].number() > 1) return host_call(load(), inputs);
  static const auto session = load();
  return host_call(session, inputs);
}

int main(int argc, char** argv) { time_streams(make_call, argc, argv); }
