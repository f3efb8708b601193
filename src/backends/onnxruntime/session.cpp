#include "backends/onnxruntime/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

using OptionSetter = void (*)(Ort::SessionOptions&, int);

const std::map<std::string, OptionSetter> named_options = {
    {"enable_cpu_mem_arena",
     [](Ort::SessionOptions& o, int on) {
       on != 0 ? o.EnableCpuMemArena() : o.DisableCpuMemArena();
     }},
    {"enable_mem_pattern", [](Ort::SessionOptions& o,
                              int on) { on != 0 ? o.EnableMemPattern() : o.DisableMemPattern(); }},
    {"execution_mode", [](Ort::SessionOptions& o,
                          int on) { o.SetExecutionMode(on != 0 ? ORT_PARALLEL : ORT_SEQUENTIAL); }},
    {"inter_op_num_threads",
     [](Ort::SessionOptions& o, int count) { o.SetInterOpNumThreads(count); }},
};

const std::map<std::string, GraphOptimizationLevel> levels = {{"none", ORT_DISABLE_ALL},
                                                              {"basic", ORT_ENABLE_BASIC},
                                                              {"extended", ORT_ENABLE_EXTENDED},
                                                              {"all", ORT_ENABLE_ALL}};

int option_number(const std::string& key, const std::string& value) {
  const std::string word = lower(value);
  if (word == "true" || word == "parallel") return 1;
  if (word == "false" || word == "sequential") return 0;
  const auto number = parse_int(value);
  if (!number || *number < 0 || *number > 1024) {
    throw RunError(
        fmt::format("--option {}={} is not valid; give a count, true or false", key, value));
  }
  return static_cast<int>(*number);
}

Ort::SessionOptions session_options(const SessionConfig& config) {
  Ort::SessionOptions options;
  // Left to itself the runtime counts the machine's cores, whatever the affinity or the quota.
  options.SetIntraOpNumThreads(static_cast<int>(config.threads));
  options.SetGraphOptimizationLevel(levels.at(config.optimization));
  for (const auto& [key, value] : config.runtime.options) {
    if (named_options.contains(key)) {
      named_options.at(key)(options, option_number(key, value));
    } else {
      options.AddConfigEntry(key.c_str(), value.c_str());
    }
  }
  for (const std::string& library : config.runtime.op_libraries) {
    options.RegisterCustomOpsLibrary(library.c_str());
  }
  return options;
}

[[noreturn]] void rethrow(const Ort::Exception& error) {
  const std::string_view message = error.what();
  if (contains(message, "is not a registered function/op")) {
    throw UnsupportedError(std::string(message) + "; pass its library with --op-library");
  }
  if (error.GetOrtErrorCode() == ORT_NOT_IMPLEMENTED || contains(message, "No Op registered") ||
      contains(message, "Unsupported model IR version") ||
      contains(message, "guarantees* support")) {
    throw UnsupportedError(error.what());
  }
  throw RunError(error.what());
}

Ort::Value to_value(const Tensor& tensor) {
  const Ort::AllocatorWithDefaultOptions allocator;
  Ort::Value value = Ort::Value::CreateTensor(allocator, tensor.shape.data(), tensor.shape.size(),
                                              static_cast<ONNXTensorElementDataType>(tensor.type));
  for (size_t i = 0; i < tensor.strings.size(); ++i) {
    value.FillStringTensorElement(tensor.strings[i].c_str(), i);
  }
  if (tensor.bytes.size() > 0) {
    std::memcpy(value.GetTensorMutableRawData(), tensor.bytes.data(), tensor.bytes.size());
  }
  return value;
}

void collect(const std::string& name, const Ort::Value& value, TensorMap& tensors) {
  if (value == nullptr || !value.HasValue() || value.IsSparseTensor()) return;
  if (!value.IsTensor()) {
    const Ort::AllocatorWithDefaultOptions allocator;
    for (int i = 0; std::cmp_less(i, value.GetCount()); ++i) {
      collect(fmt::format("{}[{}]", name, i), value.GetValue(i, allocator), tensors);
    }
    return;
  }
  const auto info = value.GetTensorTypeAndShapeInfo();
  Tensor& tensor = tensors[name];
  tensor.type = static_cast<ElementType>(info.GetElementType());
  tensor.shape = info.GetShape();
  if (tensor.type == ElementType::string) {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      tensor.strings.push_back(value.GetStringTensorElement(i));
    }
  } else if (const auto size = static_cast<size_t>(byte_size(tensor.type, tensor.shape));
             size > 0) {
    tensor.bytes = Blob(std::string(static_cast<const char*>(value.GetTensorRawData()), size));
  }
}

int64_t thread_count() { return std::ssize(list_folder("/proc/self/task")); }

class OnnxRuntimeSession final : public Session {
 public:
  OnnxRuntimeSession(const Ort::Env& environment, Effective identity, const SessionConfig& config)
      : effective_(std::move(identity)), output_names_(config.outputs) {
    const int64_t threads_before = thread_count();
    session_ = Ort::Session(environment, config.model_path.c_str(), session_options(config));
    // No call returns the pool's size, so count its threads. The caller's thread works too.
    effective_.threads = thread_count() - threads_before + 1;
    effective_.device = "cpu";
    effective_.precision = config.precision;
#ifdef __x86_64__
    // The CPU provider has no 16-bit arithmetic here: it widens such tensors to fp32 and back.
    if (config.precision == "fp16" || config.precision == "bf16") effective_.precision = "fp32";
#endif
    effective_.optimization = config.optimization;
    effective_.options = config.runtime.options;
  }

  void set_inputs(const TensorMap& inputs) override try {
    binding_ = Ort::IoBinding(session_);
    for (const auto& [name, tensor] : inputs) binding_.BindInput(name.c_str(), to_value(tensor));
    reuses_outputs_ = false;
    has_run_ = false;
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  TensorMap outputs() override try {
    TensorMap tensors;
    const std::vector<Ort::Value> values = binding_.GetOutputValues();
    for (size_t i = 0; i < values.size(); ++i) collect(output_names_.at(i), values[i], tensors);
    return tensors;
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  Effective effective() const override { return effective_; }

 private:
  void launch() override try {
    if (!reuses_outputs_) return run_with_new_outputs();
    session_.Run(run_options_, binding_);
  } catch (const Ort::Exception& error) {
    if (!std::exchange(reuses_outputs_, false)) rethrow(error);
    // An output's shape changes from run to run, so it does not fit its buffer.
    launch();
  }

  // The runtime allocates the outputs, and the binding keeps them for later runs. A sequence or a
  // map cannot be filled twice, so a model that has one takes this path every time.
  void run_with_new_outputs() {
    binding_.ClearBoundOutputs();
    for (const std::string& name : output_names_) binding_.BindOutput(name.c_str(), host_memory_);
    session_.Run(run_options_, binding_);
    if (std::exchange(has_run_, true)) return;
    reuses_outputs_ = std::ranges::all_of(binding_.GetOutputValues(), [](const Ort::Value& value) {
      return value.HasValue() && value.IsTensor();
    });
  }

  Effective effective_;
  std::vector<std::string> output_names_;
  Ort::MemoryInfo host_memory_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  Ort::RunOptions run_options_;
  Ort::Session session_{nullptr};
  Ort::IoBinding binding_{nullptr};
  bool has_run_ = false;
  bool reuses_outputs_ = false;
};

}  // namespace

std::unique_ptr<Session> make_onnxruntime_session(const Ort::Env& environment, Effective identity,
                                                  const SessionConfig& config) try {
  return std::make_unique<OnnxRuntimeSession>(environment, std::move(identity), config);
} catch (const Ort::Exception& error) {
  rethrow(error);
}

bool is_named_onnxruntime_option(const std::string& key) { return named_options.contains(key); }

}  // namespace infermeter
