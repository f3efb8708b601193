// The runtime, its engines and their contexts.

#include <algorithm>
#include <cstdlib>

#include "base/json.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "graph/onnx/shapes.hpp"
#include "stand_ins/tensorrt/object.hpp"
#include "stand_ins/tensorrt/plan.hpp"
#include "stand_ins/tensorrt/stream.hpp"

namespace infermeter::stand_in {
namespace {

const std::map<ElementType, trt::DataType> data_types = {
    {ElementType::float32, trt::DataType::float32},
    {ElementType::float16, trt::DataType::float16},
    {ElementType::int32, trt::DataType::int32},
    {ElementType::int64, trt::DataType::int64},
};

struct Loaded {
  Plan plan;
  Model model;
  Facts facts;
  std::vector<std::string> tensors;  // the inputs, then the outputs
  void* logger = nullptr;
};

struct FakeInspector : Object<FakeInspector, trt::Inspector> {
  static constexpr auto kind = "Inspector";
  static void define() {
    method("engine_information", engine_information,
           [](FakeInspector& self, trt::LayerFormat) { return self.text.c_str(); });
  }

  explicit FakeInspector(const Loaded& engine) {
    Json layers = Json::array();
    for (const Node& node : engine.model.graph.nodes) {
      const bool is_half = engine.facts.input(node, 0).type == ElementType::float16;
      const Json input = {{"Datatype", is_half ? "Half" : "Float"}};
      layers.push_back(
          {{"Name", node.outputs[0]}, {"LayerType", node.op}, {"Inputs", Json::array({input})}});
    }
    text = Json{{"Layers", layers}}.dump();
  }

  std::string text;
};

class FakeContext : public Object<FakeContext, trt::Context> {
 public:
  static constexpr auto kind = "Context";
  static void define() {
    using Self = FakeContext&;
    using Name = const char*;
    method("set_profiler", set_profiler, [](Self self, void* to) { self.profiler_ = to; });
    method("profile", profile, [](Self self) { return self.profile_; });
    method("set_profile", set_profile, [](Self self, int32_t index, void*) {
      self.profile_ = index;
      return true;
    });
    method("set_enqueue_emits_profile", set_enqueue_emits_profile, [](Self, bool) {});
    method("set_nvtx_verbosity", set_nvtx_verbosity, [](Self, trt::Verbosity) { return true; });
    method("report_to_profiler", report_to_profiler, [](Self self) { return self.report(); });
    method("set_input_shape", set_input_shape, [](Self self, Name name, const trt::Dims& dims) {
      return self.take_shape(name, to_shape(dims));
    });
    method("tensor_shape", tensor_shape,
           [](Self self, Name name) { return to_dims(*self.facts_[name].shape); });
    method("set_tensor_address", set_tensor_address, [](Self self, Name name, void* address) {
      self.addresses_[name] = address;
      return true;
    });
    method("set_allocator", set_allocator, [](Self self, Name name, trt::OutputAllocator* from) {
      self.allocators_[name] = from;
      return true;
    });
    method("enqueue", enqueue, [](Self self, void* stream) { return self.launch({stream}); });
  }

  explicit FakeContext(const Loaded& engine) : engine_(engine), facts_(engine.facts) {}

 private:
  bool take_shape(const std::string& input, const Shape& shape) {
    const auto& profiles = engine_.plan.profiles;
    if (!profiles.empty() && profiles.at(profile_).contains(input)) {
      const auto& [least, usual, most] = profiles.at(profile_).at(input);
      if (!std::ranges::equal(least, shape, std::less_equal{}) ||
          !std::ranges::equal(shape, most, std::less_equal{})) {
        log_error(engine_.logger, "the shape is outside the profile");
        return false;
      }
    }
    given_.set(input, {engine_.facts[input].type, shape});
    facts_ = infer_shapes(engine_.model, given_).facts;
    return true;
  }

  // The work is done when the stream reaches it, unless the host must learn an output's size.
  bool launch(Stream stream) {
    if (has_fault("crash")) std::abort();
    if (has_fault("idle")) return true;
    for (const std::string& name : names_of(engine_.model.graph.inputs)) {
      stream.copy(staged(name), addresses_.at(name), size_of(name));
    }
    stream.call([](void* self) { static_cast<FakeContext*>(self)->compute(); }, this);
    for (const std::string& name : names_of(engine_.model.graph.outputs)) {
      if (!allocators_.contains(name)) {
        stream.copy(addresses_.at(name), staged(name), size_of(name));
        continue;
      }
      stream.wait();
      const Tensor& tensor = values_.at(name);
      stream.copy(allocate(name, tensor, stream), tensor.bytes.data(), tensor.bytes.size());
    }
    return true;
  }

  size_t size_of(const std::string& name) const {
    return byte_size(facts_[name].type, *facts_[name].shape);
  }

  char* staged(const std::string& name) {
    char*& memory = staged_[{name, size_of(name)}];
    if (memory == nullptr) memory = allocate_pinned(size_of(name));
    return memory;
  }

  void compute() {
    TensorMap inputs;
    for (const std::string& name : names_of(engine_.model.graph.inputs)) {
      inputs[name] = {facts_[name].type, *facts_[name].shape,
                      Blob(std::string(staged(name), size_of(name)))};
    }
    values_ = compute_values(engine_.model, std::move(inputs));
    for (const std::string& name : names_of(engine_.model.graph.outputs)) {
      Tensor& tensor = values_.at(name);
      if (has_fault("values") || (has_fault("large_batch") && tensor.shape.at(0) > 4)) {
        tensor = make_tensor(tensor.type, tensor.shape, [](int64_t) { return 1; });
      }
      if (!allocators_.contains(name)) std::ranges::copy(tensor.bytes.view(), staged(name));
    }
  }

  void* allocate(const std::string& name, const Tensor& tensor, Stream stream) {
    trt::OutputAllocator& allocator = *allocators_.at(name);
    record_interface(allocator);
    void* address = allocator.reallocate(
        name.c_str(), nullptr, std::max<size_t>(tensor.bytes.size(), 1), 256, stream.handle);
    const Shape shape = has_fault("data_size") ? Shape{2, 0} : tensor.shape;
    allocator.notify_shape(name.c_str(), to_dims(shape));
    return address;
  }

  bool report() {
    constexpr float layer_ms = 0.25;
    if (profiler_ == nullptr || has_fault("profiler")) return profiler_ != nullptr;
    for (const Node& node : engine_.model.graph.nodes) {
      if (major_version() == trt::Major::v10) {
        static_cast<trt::Profiler10*>(profiler_)->report_layer(node.outputs[0].c_str(), layer_ms);
        continue;
      }
      auto& profiler = *static_cast<trt::Profiler11*>(profiler_);
      record_interface(profiler);
      profiler.report_layer(node.outputs[0].c_str(), layer_ms);
    }
    return true;
  }

  const Loaded& engine_;
  Facts given_;
  Facts facts_;
  int32_t profile_ = 0;
  void* profiler_ = nullptr;
  std::map<std::string, void*> addresses_;
  std::map<std::string, trt::OutputAllocator*> allocators_;
  std::map<std::pair<std::string, size_t>, char*> staged_;  // by tensor and size
  TensorMap values_;
};

struct FakeEngine : Object<FakeEngine, trt::Engine> {
  static constexpr auto kind = "Engine";
  static void define() {
    using Self = FakeEngine&;
    using Name = const char*;
    method("create_context", create_context,
           [](Self self, trt::Allocation) { return new FakeContext(self.loaded); });
    method("create_inspector", create_inspector,
           [](Self self) { return new FakeInspector(self.loaded); });
    method("name", name, [](Self self) { return self.loaded.plan.name.c_str(); });
    method("profile_count", profile_count, [](Self self) {
      return std::max(static_cast<int32_t>(self.loaded.plan.profiles.size()), 1);
    });
    method("profile_shape", profile_shape, [](Self self, Name of, int32_t index, trt::Bound bound) {
      return to_dims(self.loaded.plan.profiles.at(index).at(of).at(static_cast<size_t>(bound)));
    });
    method("tensor_count", tensor_count,
           [](Self self) { return static_cast<int32_t>(self.loaded.tensors.size()); });
    method("tensor_name", tensor_name,
           [](Self self, int32_t index) { return self.loaded.tensors.at(index).c_str(); });
    method("tensor_shape", tensor_shape,
           [](Self self, Name of) { return to_dims(*self.loaded.facts[of].shape); });
    method("tensor_type", tensor_type,
           [](Self self, Name of) { return data_types.at(self.loaded.facts[of].type); });
    method("tensor_location", tensor_location, [](Self, Name) { return trt::Location::device; });
    method("tensor_format", tensor_format, [](Self, Name, int32_t) { return trt::Format::linear; });
    method("tensor_mode", tensor_mode, [](Self self, Name of) {
      const bool is_input =
          std::ranges::count(self.loaded.model.graph.inputs, of, &ValueInfo::name) > 0;
      return is_input ? trt::IoMode::input : trt::IoMode::output;
    });
  }

  FakeEngine(Plan plan, void* logger) : loaded{.plan = std::move(plan), .logger = logger} {
    loaded.model = parse_onnx(loaded.plan.onnx, "engine").model;
    loaded.facts = infer_shapes(loaded.model).facts;
    loaded.tensors = names_of(loaded.model.graph.inputs);
    std::ranges::move(names_of(loaded.model.graph.outputs), std::back_inserter(loaded.tensors));
  }

  Loaded loaded;
};

struct FakeRuntime : Object<FakeRuntime, trt::Runtime> {
  static constexpr auto kind = "Runtime";
  static void define() {
    method("deserialize", deserialize, [](FakeRuntime& self, const void* bytes, size_t size) {
      auto plan = deserialise({static_cast<const char*>(bytes), size});
      if (!plan) log_error(self.logger, "the magic tag does not match");
      return plan ? new FakeEngine(std::move(*plan), self.logger) : nullptr;
    });
  }

  void* logger = nullptr;
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name is TensorRT's.
extern "C" trt::Runtime* createInferRuntime_INTERNAL(void* logger, int32_t version) {
  record(fmt::format("create_runtime {}", version));
  auto* runtime = new FakeRuntime;
  runtime->logger = logger;
  return runtime;
}

}  // namespace infermeter::stand_in
