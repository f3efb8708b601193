#include "backends/migraphx/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "runtime/checks.hpp"
#include "runtime/gpu/buffers.hpp"
#include "runtime/gpu/gpu.hpp"

namespace infermeter {
namespace {

Shape read_sizes(decltype(MigraphxApi::shape_lengths) function, const mgx::Shape* shape) {
  const size_t* sizes = nullptr;
  size_t count = 0;
  MigraphxApi::call(function, &sizes, &count, shape);
  return {sizes, sizes + count};
}

bool is_row_major(const Shape& shape, const Shape& strides) {
  int64_t step = 1;
  for (size_t axis = shape.size(); axis-- > 0; step *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != step) return element_count(shape) == 0;
  }
  return true;
}

// A tensor of a MIGraphX program, whose elements need not lie in row-major order.
struct BufferLayout {
  Port port;
  Shape strides;  // in elements; empty when it is row-major

  // As it lies in memory: `port`, or else the flat run of elements that the strides reach.
  Port stored() const {
    if (strides.empty()) return port;
    int64_t last = 0;
    for (size_t axis = 0; axis < strides.size(); ++axis)
      last += (port.shape[axis] - 1) * strides[axis];
    return {port.name, port.type, {last + 1}};
  }

  // The row-major tensor, from one in the stored form.
  Tensor unpack(const Tensor& stored) const {
    if (strides.empty()) return stored;
    std::vector<int64_t> places(element_count(port.shape));
    for (int64_t element = 0; element < std::ssize(places); ++element) {
      int64_t rest = element;
      for (size_t axis = strides.size(); axis-- > 0; rest /= port.shape[axis]) {
        places[element] += rest % port.shape[axis] * strides[axis];
      }
    }
    Tensor tensor = take(stored, 0, places);
    tensor.shape = port.shape;
    return tensor;
  }
};

BufferLayout read_layout(const MigraphxApi& api, const mgx::Shape* shape, const std::string& name) {
  const mgx::TypeNumber type = api.get(api.shape_type, shape);
  if (type == migraphx_tuple || api.get(api.shape_dynamic, shape)) {
    throw UnsupportedError(
        fmt::format("{} has no fixed shape in this MIGraphX program; compile it for fixed shapes",
                    quote(name)));
  }
  const auto known = api.types.find(type);
  if (known == api.types.end()) {
    throw UnsupportedError(
        fmt::format("{} has an 8-bit or 4-bit float type; cast it inside the model", quote(name)));
  }
  BufferLayout layout{{name, known->second, read_sizes(api.shape_lengths, shape)},
                      read_sizes(api.shape_strides, shape)};
  // MIGraphX has no rank 0. It writes a scalar as one element with no stride.
  if (layout.port.shape == Shape{1} && layout.strides == Shape{0}) layout.port.shape.clear();
  if (is_row_major(layout.port.shape, layout.strides)) layout.strides.clear();
  return layout;
}

// For programs that take the host's addresses: the CPU targets', and a GPU's with `offload_copy`.
class HostMemory final : public DeviceMemory {
 public:
  explicit HostMemory(DeviceInfo gpu) : gpu_(std::move(gpu)) {}

  DeviceInfo info() const override { return gpu_; }
  std::shared_ptr<void> allocate(size_t size_bytes, Memory /*memory*/) override {
    static constexpr std::align_val_t cache_line{64};
    return {operator new(size_bytes, cache_line),
            [](void* address) { operator delete(address, cache_line); }};
  }
  void copy(void* to, const void* from, size_t size_bytes, Direction /*direction*/) override {
    if (size_bytes > 0) std::memmove(to, from, size_bytes);
  }
  void wait() override {}

 private:
  DeviceInfo gpu_;
};

bool is_single(const Shape& shape) { return shape.empty() || shape == Shape{1}; }

// A program's outputs have no names, only the model's order.
std::vector<std::string> name_outputs(size_t count, const std::vector<std::string>& wanted) {
  if (wanted.size() == count) return wanted;
  std::vector<std::string> names;
  names.reserve(count);
  for (size_t i = 0; i < count; ++i) names.push_back(fmt::format("output_{}", i));
  for (const std::string& name : wanted) {
    if (has(names, name)) continue;
    throw RunError(fmt::format("the program has no output {}, only {}; compile the model again",
                               quote(name), quote_list(names)));
  }
  return names;
}

// MIGraphX blurs a scalar with a list of one, so the model settles it, where there is one.
void restore_rank(Port& output, const GraphFacts& graph) {
  const auto rank = graph.output_ranks.find(output.name);
  if (is_single(output.shape) && rank != graph.output_ranks.end() && rank->second <= 1)
    output.shape.assign(rank->second, 1);
}

class MigraphxSession final : public Session {
 public:
  MigraphxSession(const MigraphxApi& api, const SessionConfig& config, const MxrFacts& facts,
                  Effective identity)
      : api_(api),
        effective_(std::move(identity)),
        carries_state_(!config.state.empty()),
        program_(load(config.artifact_path)),
        context_(api.get(api.program_experimental_get_context, program_.get())),
        memory_(open_memory(config.gpu.index, facts)),
        clock_(dynamic_cast<Device*>(memory_.get())),
        buffers_(*memory_, takes_device_memory(facts) ? config.gpu : GpuSettings{}, config.state),
        shapes_(api.make(api.program_parameter_shapes_destroy, api.program_get_parameter_shapes,
                         program_.get())),
        parameters_(api.make(api.program_parameters_destroy, api.program_parameters_create)),
        results_(nullptr, api.arguments_destroy) {
    read_outputs(config);
    read_parameters();
    if (facts.target == "gpu") buffers_.describe(effective_);
    if (facts.offload_copy) {
      effective_.transfers = "timed";
      effective_.options["host_memory"] = "pageable";
      effective_.options["offload_copy"] = "1";
    }
  }

  void set_inputs(const TensorMap& inputs) override {
    TensorMap used;
    for (const Port& input : inputs_) {
      const auto given = inputs.find(input.name);
      if (given == inputs.end()) continue;
      Tensor tensor = given->second;
      if (is_single(tensor.shape) && is_single(input.shape)) tensor.shape = input.shape;
      check_input(input, tensor);
      used[input.name] = std::move(tensor);
    }
    buffers_.set_inputs(used);
    for (const Port& input : inputs_) bind(input.name, buffers_.input_address(input.name));
  }

  TensorMap outputs() override {
    TensorMap tensors = buffers_.outputs();
    for (auto& [name, tensor] : tensors) {
      const auto output = std::ranges::find(
          outputs_, name, [](const Output& o) -> auto& { return o.layout.port.name; });
      tensor = output->layout.unpack(tensor);
    }
    return tensors;
  }

  Effective effective() const override { return effective_; }

  Signature signature() const override {
    Signature signature{inputs_, {}};
    for (const Output& output : outputs_) signature.outputs.push_back(output.layout.port);
    return signature;
  }

  std::optional<double> device_ms() override {
    if (clock_ == nullptr) return std::nullopt;
    buffers_.before_compute();
    const double ms = clock_->time_ms([this] { compute(); });
    collect_outputs();
    wait();
    return ms;
  }

 private:
  struct Output {
    BufferLayout layout;
    Port stored;
    void* address = nullptr;
  };

  static bool takes_device_memory(const MxrFacts& facts) {
    return facts.target == "gpu" && !facts.offload_copy;
  }

  void launch() override {
    buffers_.before_compute();
    compute();
    collect_outputs();
  }

  void compute() {
    results_ =
        api_.make(api_.arguments_destroy, api_.program_run, program_.get(), parameters_.get());
  }

  void collect_outputs() {
    for (size_t i = 0; i < outputs_.size(); ++i) {
      place(outputs_[i],
            api_.get(api_.argument_buffer, api_.get(api_.arguments_get, results_.get(), i)));
    }
    buffers_.after_compute();
  }

  // The copies are on the program's own stream, so this waits for them too.
  void wait() override { api_.call(api_.context_finish, context_); }

  // A result may be a buffer of ours, a new one, a constant or a view of an input.
  void place(Output& output, void* address) {
    const auto is_address = [&](const auto& buffer) { return buffer.get() == address; };
    if (carries_state_ && std::ranges::none_of(output_buffers_, is_address)) {
      // Carrying the state would write over an output that is a view of it.
      const size_t size = byte_size(output.stored.type, output.stored.shape);
      void* copy = buffers_.reserve_output(output.stored.name, size);
      memory_->copy(copy, address, size, Direction::within_device);
      address = copy;
    }
    if (std::exchange(output.address, address) != address) {
      buffers_.set_output(output.stored, address);
    }
  }

  MigraphxHandle<mgx::Program> load(const std::string& path) const {
    const auto options = api_.make(api_.file_options_destroy, api_.file_options_create);
    try {
      return api_.make(api_.program_destroy, api_.load, path.c_str(), options.get());
    } catch (const std::runtime_error& error) {
      throw RunError(fmt::format(
          "{} is damaged, or was made for another GPU or MIGraphX ({}); compile the model again",
          quote(path), error.what()));
    }
  }

  std::unique_ptr<DeviceMemory> open_memory(int64_t index, const MxrFacts& facts) const {
    if (facts.target != "gpu") return std::make_unique<HostMemory>(DeviceInfo{});
    auto gpu = open_gpu(GpuApi::hip, index, api_.get(api_.context_get_queue, context_));
    if (takes_device_memory(facts)) return gpu;
    return std::make_unique<HostMemory>(gpu->info());
  }

  void read_outputs(const SessionConfig& config) {
    const auto shapes =
        api_.make(api_.shapes_destroy, api_.program_get_output_shapes, program_.get());
    const size_t count = api_.get(api_.shapes_size, shapes.get());
    for (const std::string& name : name_outputs(count, config.outputs)) {
      BufferLayout layout =
          read_layout(api_, api_.get(api_.shapes_get, shapes.get(), outputs_.size()), name);
      restore_rank(layout.port, config.graph);
      outputs_.push_back({layout, layout.stored()});
      buffers_.set_output(outputs_.back().stored, nullptr);
    }
  }

  // Without `offload_copy`, a GPU program takes the room for its outputs as parameters.
  void read_parameters() {
    std::vector<const char*> names(api_.get(api_.program_parameter_shapes_size, shapes_.get()));
    if (names.empty()) return;
    api_.call(api_.program_parameter_shapes_names, names.data(), shapes_.get());
    for (const std::string name : names) {
      if (contains(name, "#output_")) {
        output_buffers_.push_back(
            memory_->allocate(api_.get(api_.shape_bytes, shape_of(name)), Memory::device));
        bind(name, output_buffers_.back().get());
        continue;
      }
      const BufferLayout layout = read_layout(api_, shape_of(name), name);
      if (!layout.strides.empty()) {
        throw UnsupportedError(fmt::format(
            "input {} is not row-major in this program; compile it from ONNX", quote(name)));
      }
      inputs_.push_back(layout.port);
    }
    std::ranges::sort(inputs_, {}, &Port::name);
  }

  const mgx::Shape* shape_of(const std::string& parameter) const {
    return api_.get(api_.program_parameter_shapes_get, shapes_.get(), parameter.c_str());
  }

  void bind(const std::string& parameter, void* address) {
    const auto argument =
        api_.make(api_.argument_destroy, api_.argument_create, shape_of(parameter), address);
    api_.call(api_.program_parameters_add, parameters_.get(), parameter.c_str(), argument.get());
  }

  const MigraphxApi& api_;
  Effective effective_;
  bool carries_state_;
  MigraphxHandle<mgx::Program> program_;
  mgx::Context* context_;  // the C API has no way to free one
  std::unique_ptr<DeviceMemory> memory_;
  Device* clock_;  // null unless the program computes in a GPU's memory
  DeviceBuffers buffers_;
  MigraphxHandle<mgx::ParameterShapes> shapes_;
  MigraphxHandle<mgx::Parameters> parameters_;
  MigraphxHandle<mgx::Arguments> results_;
  std::vector<Port> inputs_;
  std::vector<Output> outputs_;
  std::vector<std::shared_ptr<void>> output_buffers_;
};

}  // namespace

std::unique_ptr<Session> load_migraphx_session(const MigraphxApi& api, const SessionConfig& config,
                                               const MxrFacts& facts, Effective identity) {
  return std::make_unique<MigraphxSession>(api, config, facts, std::move(identity));
}

}  // namespace infermeter
