#include "backends/tvm/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "backends/tvm/kernel_timer.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "runtime/checks.hpp"
#include "runtime/gpu/gpu.hpp"

namespace infermeter {
namespace {

constexpr DLDevice host{kDLCPU, 0};
constexpr int64_t pooled_allocator = 2;

DLDataType dl_type(const Port& port) {
  const auto bits = static_cast<uint8_t>(traits(port.type).bits);
  switch (traits(port.type).kind) {
    case ElementKind::floating:
      if (port.type == ElementType::bfloat16) return {kDLBfloat, bits, 1};
      return {kDLFloat, bits, 1};
    case ElementKind::signed_integer:
      return {kDLInt, bits, 1};
    case ElementKind::unsigned_integer:
      return {kDLUInt, bits, 1};
    case ElementKind::boolean:
      return {kDLBool, bits, 1};
    default:
      throw UnsupportedError(fmt::format(
          "{} has a type that cannot be passed to TVM; use --backend ort", quote(port.name)));
  }
}

std::span<const int64_t> sizes_of(const DLTensor& tensor) {
  return {tensor.shape, static_cast<size_t>(tensor.ndim)};
}

size_t index_of(const std::vector<Port>& ports, const std::string& name, std::string_view kind) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found == ports.end()) {
    throw RunError(fmt::format("the compiled model has no {} {}", kind, quote(name)));
  }
  return found - ports.begin();
}

// Returns the threads that a parallel loop will use.
int64_t start_threads(const TvmApi& api, int64_t threads) {
  setenv("TVM_NUM_THREADS", std::to_string(threads).c_str(), 1);
  if (threads == 1) return 1;
  // TVM would pin its threads to the first processors, whichever the process is allowed.
  setenv("TVM_BIND_THREADS", "0", 0);
  // Without a count it uses only the cores of the highest frequency.
  constexpr int64_t big_cores_first = 1;
  api.call("runtime.config_threadpool", {tvm_int(big_cores_first), tvm_int(threads)});
  return api.call("runtime.NumThreads", {}).any.v_int64;
}

TvmValue load_machine(const TvmApi& api, const Path& path, DLDevice device) {
  const TvmValue library =
      api.call("ffi.Module.load_from_file.so",
               {tvm_text(std::filesystem::absolute(path).c_str()), tvm_text("so")});
  TvmValue machine = api.call(api.method(library, "vm_load_executable"), {});
  // The last device is the host, which computes shapes.
  api.call(api.method(machine, "vm_initialization"),
           {tvm_int(device.device_type), tvm_int(device.device_id), tvm_int(pooled_allocator),
            tvm_int(host.device_type), tvm_int(host.device_id), tvm_int(pooled_allocator)});
  return machine;
}

class TvmSession final : public Session {
 public:
  TvmSession(const TvmApi& api, const TvmArtifact& artifact, Effective identity,
             const SessionConfig& config)
      : api_(api),
        signature_(artifact.signature),
        effective_(std::move(identity)),
        on_gpu_(artifact.device == "cuda"),
        times_transfers_(on_gpu_ && config.gpu.time_transfers),
        device_(on_gpu_ ? DLDevice{kDLCUDA, static_cast<int32_t>(config.gpu.index)} : host),
        staging_device_(config.gpu.pinned ? DLDevice{kDLCUDAHost, 0} : host),
        machine_(load_machine(api, config.artifact_path, device_)),
        main_(api.method(machine_, "main")),
        inputs_(signature_.inputs.size()),
        arguments_(inputs_.size()),
        staged_outputs_(signature_.outputs.size()) {
    for (const auto& [input, output] : config.state) {
      const size_t to = index_of(signature_.inputs, input, "input");
      const size_t from = index_of(signature_.outputs, output, "output");
      check_state_link(signature_.inputs[to], signature_.outputs[from]);
      inputs_[to].fed_by = from;
    }
    for (const std::string& name : config.outputs) {
      wanted_.push_back(index_of(signature_.outputs, name, "output"));
    }
    for (size_t i = 0; config.outputs.empty() && i < signature_.outputs.size(); ++i) {
      wanted_.push_back(i);
    }
    read_back(artifact, config);
    if (config.profile) timer_.emplace(api, machine_, artifact.calls, config);
  }
  TvmSession(const TvmSession&) = delete;
  TvmSession& operator=(const TvmSession&) = delete;
  ~TvmSession() override { api_.release(result_); }

  void set_inputs(const TensorMap& inputs) override {
    for (const auto& [name, tensor] : inputs) {
      const size_t index = index_of(signature_.inputs, name, "input");
      check_input(signature_.inputs[index], tensor);
      set_input(index, tensor);
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].value.owner) continue;
      throw RunError(fmt::format("input {} has no value", quote(signature_.inputs[i].name)));
    }
    synchronise();
  }

  TensorMap outputs() override {
    TensorMap tensors;
    for (const size_t index : wanted_) {
      const Port& port = signature_.outputs[index];
      const TvmValue value = output(index);
      const Shape shape(sizes_of(value.tensor()).begin(), sizes_of(value.tensor()).end());
      std::string bytes(byte_size(port.type, shape), '\0');
      DLTensor target = view(port, shape, bytes.data());
      copy(value.tensor(), target);
      synchronise();
      tensors[port.name] = {port.type, shape, Blob(std::move(bytes)), {}};
    }
    return tensors;
  }

  Effective effective() const override { return effective_; }
  Signature signature() const override { return signature_; }
  std::vector<Kernel> kernels() override {
    return timer_ ? timer_->kernels() : std::vector<Kernel>();
  }

  std::optional<double> device_ms() override {
    if (!on_gpu_) return std::nullopt;
    // TVM launches on the default stream.
    if (!gpu_) gpu_ = open_gpu(GpuApi::cuda, device_.device_id, nullptr);
    const double ms = gpu_->time_ms([&] { api_.call_into(main_, arguments_, result_); });
    wait();
    return ms;
  }

 private:
  struct Input {
    TvmValue value;
    TvmValue staged;  // on the host, when each call uploads it
    std::optional<size_t> fed_by;
  };

  void launch() override {
    if (times_transfers_) upload();
    if (timer_) timer_->start_run();
    api_.call_into(main_, arguments_, result_);
  }

  void wait() override {
    if (times_transfers_) download();
    synchronise();
    // Each call returns new tensors and changes none of its inputs, so state needs no copy.
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].fed_by) bind(i, output(*inputs_[i].fed_by));
    }
  }

  // The tensor that was bound may be one of the last outputs, so it is never written over.
  void set_input(size_t index, const Tensor& tensor) {
    DLTensor source = view(signature_.inputs[index], tensor.shape, tensor.bytes.data());
    bind(index, api_.allocate(tensor.shape, source.dtype, device_));
    Input& input = inputs_[index];
    copy(source, input.value.tensor());
    if (!times_transfers_ || input.fed_by) return;
    input.staged = api_.allocate(tensor.shape, source.dtype, staging_device_);
    copy(source, input.staged.tensor());
  }

  void bind(size_t index, TvmValue value) {
    arguments_[index] = value.any;
    inputs_[index].value = std::move(value);
  }

  TvmValue output(size_t index) const {
    if (signature_.outputs.size() == 1) return api_.share(result_);
    return api_.call(get_item_, {result_, tvm_int(static_cast<int64_t>(index))});
  }

  void upload() const {
    for (const Input& input : inputs_) {
      if (input.staged.owner) copy(input.staged.tensor(), input.value.tensor());
    }
  }

  void download() {
    for (const size_t index : wanted_) {
      if (has(inputs_, index, &Input::fed_by)) continue;
      const TvmValue value = output(index);
      DLTensor& source = value.tensor();
      TvmValue& staged = staged_outputs_[index];
      if (!staged.owner || !std::ranges::equal(sizes_of(staged.tensor()), sizes_of(source))) {
        staged = api_.allocate(sizes_of(source), source.dtype, staging_device_);
      }
      copy(source, staged.tensor());
    }
  }

  static DLTensor view(const Port& port, const Shape& shape, const char* bytes) {
    return {.data = const_cast<char*>(bytes),
            .device = host,
            .ndim = static_cast<int32_t>(shape.size()),
            .dtype = dl_type(port),
            .shape = const_cast<int64_t*>(shape.data())};
  }

  // On a GPU it only starts the copy.
  void copy(DLTensor& from, DLTensor& to) const {
    if (element_count(sizes_of(from)) > 0) api_.call(copy_, {tvm_tensor(from), tvm_tensor(to)});
  }

  void synchronise() const {
    if (on_gpu_) api_.call(synchronise_, {tvm_device(device_), tvm_int(0)});
  }

  void read_back(const TvmArtifact& artifact, const SessionConfig& config) {
    effective_.device = artifact.device;
    effective_.precision = artifact.precision;
    effective_.kernels_by_precision = artifact.kernels_by_precision;
    effective_.threads = artifact.parallel ? start_threads(api_, config.threads) : 1;
    effective_.optimization = "all";
    effective_.pipeline = artifact.pipeline;
    effective_.options["target"] = artifact.target;
    if (on_gpu_) effective_.transfers = times_transfers_ ? "timed" : "excluded";
  }

  const TvmApi& api_;
  Signature signature_;
  Effective effective_;
  bool on_gpu_;
  bool times_transfers_;
  DLDevice device_;
  DLDevice staging_device_;
  std::unique_ptr<Device> gpu_;
  std::optional<KernelTimer> timer_;
  TvmValue machine_;
  TvmValue main_;
  TvmValue get_item_ = api_.global("ffi.ArrayGetItem");
  TvmValue copy_ = api_.global("runtime.TVMTensorCopyFromTo");
  TvmValue synchronise_ = api_.global("runtime.Device_StreamSync");
  std::vector<Input> inputs_;
  std::vector<TVMFFIAny> arguments_;  // the values of the inputs, as `main` takes them
  std::vector<size_t> wanted_;
  std::vector<TvmValue> staged_outputs_;
  TVMFFIAny result_{};
};

}  // namespace

std::unique_ptr<Session> make_tvm_session(const TvmApi& api, const TvmArtifact& artifact,
                                          Effective identity, const SessionConfig& config) {
  return std::make_unique<TvmSession>(api, artifact, std::move(identity), config);
}

}  // namespace infermeter
