// What each run.cpp for ONNX Runtime needs.

#pragma once

#include <onnxruntime_cxx_api.h>
#include <strings.h>

#include "run_support.hpp"

inline Ort::Env& environment() {
  static Ort::Env only;
  return only;
}

// The value of an option that takes a count, `true` or `parallel`.
inline int count_in(const char* value) {
  const bool is_on = strcasecmp(value, "true") == 0 || strcasecmp(value, "parallel") == 0;
  return is_on ? 1 : static_cast<int>(std::strtol(value, nullptr, 10));
}

inline Ort::SessionOptions session_options() {
  const std::map<std::string, GraphOptimizationLevel> levels = {{"none", ORT_DISABLE_ALL},
                                                                {"basic", ORT_ENABLE_BASIC},
                                                                {"extended", ORT_ENABLE_EXTENDED},
                                                                {"all", ORT_ENABLE_ALL}};
  if (levels.count(settings["optimization"].text) == 0)
    refuse("optimization must be none, basic, extended or all");
  environment();  // a provider logs to it as soon as it is added
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(settings["threads"].number());
  options.SetGraphOptimizationLevel(levels.at(settings["optimization"].text));
  for (const auto& [key, value] : settings["options"].members()) {
    const int count = count_in(value.c_str());
    if (key == "enable_cpu_mem_arena") {
      count != 0 ? options.EnableCpuMemArena() : options.DisableCpuMemArena();
    } else if (key == "enable_mem_pattern") {
      count != 0 ? options.EnableMemPattern() : options.DisableMemPattern();
    } else if (key == "execution_mode") {
      options.SetExecutionMode(count != 0 ? ORT_PARALLEL : ORT_SEQUENTIAL);
    } else if (key == "inter_op_num_threads") {
      options.SetInterOpNumThreads(count);
    } else if (key.rfind("provider.", 0) != 0 && key.rfind("fallback.", 0) != 0) {
      options.AddConfigEntry(key.c_str(), value.c_str());
    }
  }
  for (const char* library : settings["op_libraries"].texts())
    options.RegisterCustomOpsLibrary(path_of(library).c_str());
  return options;
}

inline ONNXTensorElementDataType type_of(const Input& input) {
  // By ONNX's number for the type.
  static const std::vector<std::string> names = {"",        "float32", "uint8",  "int8",   "uint16",
                                                 "int16",   "int32",   "int64",  "string", "bool",
                                                 "float16", "float64", "uint32", "uint64"};
  return static_cast<ONNXTensorElementDataType>(std::find(names.begin(), names.end(), input.type) -
                                                names.begin());
}

inline Ort::Value host_value(const Input& input) {
  Ort::Value value = Ort::Value::CreateTensor(
      Ort::AllocatorWithDefaultOptions(), input.shape.data(), input.shape.size(), type_of(input));
  if (input.type != "string") {
    fill(input, value.GetTensorMutableRawData());
    return value;
  }
  const std::string& text = input.bytes;
  for (size_t at = 0, i = 0; at < text.size(); at = text.find('\0', at) + 1) {
    value.FillStringTensorElement(&text[at], i++);
  }
  return value;
}

// By ONNX's number for the type. Strings and the types after these have none.
inline size_t element_size(ONNXTensorElementDataType type) {
  constexpr size_t sizes[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8, 8, 16, 2};
  return static_cast<size_t>(type) < std::size(sizes) ? sizes[type] : 0;
}

inline Output host_output(const Ort::Value& value) {
  const auto info = value.GetTensorTypeAndShapeInfo();
  Output output{info.GetShape(), {}};
  if (info.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
    for (size_t i = 0; i < info.GetElementCount(); ++i)
      output.bytes += value.GetStringTensorElement(i) + '\0';
  } else if (const size_t size = info.GetElementCount() * element_size(info.GetElementType())) {
    output.bytes.assign(static_cast<const char*>(value.GetTensorRawData()), size);
  }
  return output;
}

// A call whose inputs and outputs are on the host.
inline Call host_call(const std::shared_ptr<Ort::Session>& session, const Inputs& inputs) {
  check_inputs(inputs, true);
  std::vector<const char*> names;
  const auto values = std::make_shared<std::vector<Ort::Value>>();
  const auto results = std::make_shared<std::vector<Ort::Value>>();
  for (const Input& input : inputs) {
    names.push_back(input.name);
    values->push_back(host_value(input));
  }
  const auto run = [=] {
    results->clear();
    *results = session->Run(Ort::RunOptions(nullptr), names.data(), values->data(), names.size(),
                            outputs.data(), outputs.size());
    for (const auto& [input, output] : state_places)
      values->at(input) = std::move(results->at(output));
  };
  return {run, [=](size_t place) {
            for (const auto& [input, output] : state_places) {
              if (output == place) return host_output(values->at(input));
            }
            return host_output(results->at(place));
          }};
}
