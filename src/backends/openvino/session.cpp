#include "backends/openvino/session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "backends/openvino/arithmetic.hpp"
#include "backends/openvino/compiled_model.hpp"
#include "backends/openvino/counters.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "runtime/checks.hpp"

namespace infermeter {
namespace {

using PortHandle = OpenVinoApi::Handle<ov_output_const_port_t>;
using TensorHandle = OpenVinoApi::Handle<ov_tensor_t>;

// The inputs or the outputs of a compiled model.
struct Side {
  decltype(ov_compiled_model_inputs_size)* count;
  decltype(ov_compiled_model_input_by_index)* by_index;
  decltype(ov_compiled_model_input_by_name)* by_name;
  std::string word;
  std::vector<Port> ports{};
};

class OpenVinoSession final : public Session {
 public:
  OpenVinoSession(const OpenVinoApi& api, Effective identity, const SessionConfig& config,
                  std::shared_ptr<const CompiledModel> compiled)
      : api_(api),
        config_(config),
        effective_(std::move(identity)),
        output_names_(config.outputs),
        compiled_(std::move(compiled)),
        request_(api.make(api.infer_request_free, api.compiled_model_create_infer_request,
                          compiled_->get())) {
    compiled_->read_back(config, effective_);
    list_ports(inputs_);
    list_ports(outputs_);
    for (const Port& port : inputs_.ports) unfed_.insert(port.name);
    if (config.outputs.empty()) output_names_ = map_list(outputs_.ports, &Port::name);
  }

  void set_inputs(const TensorMap& inputs) override {
    for (const auto& [name, tensor] : inputs) {
      // The importer drops an input that no node reads.
      if (const PortHandle port = find_port(inputs_, name)) feed(port, name, tensor);
    }
    if (!unfed_.empty()) {
      throw RunError(fmt::format("the compiled model has an input {}, which was not fed",
                                 quote(*unfed_.begin())));
    }
    links_.reset();
  }

  TensorMap outputs() override {
    TensorMap tensors;
    for (const std::string& name : output_names_) {
      const TensorHandle source = output_named(name);
      const ElementType type = type_of(api_, source.get());
      if (type == ElementType::undefined) continue;
      const std::span<char> bytes = bytes_of(api_, source.get());
      tensors[name] = {type, shape_of(api_, source.get()), Blob({bytes.begin(), bytes.end()}), {}};
    }
    return tensors;
  }

  Effective effective() const override {
    // Looking at the kernels takes time, which is no part of loading the model.
    if (!precision_) precision_ = find_precision();
    Effective effective = effective_;
    effective.precision = *precision_;
    return effective;
  }

  Signature signature() const override { return {inputs_.ports, outputs_.ports}; }
  std::vector<Kernel> kernels() override {
    return counters_ ? counters_->kernels(config_.needs_times) : std::vector<Kernel>();
  }

  std::unique_ptr<Session> another_stream() override {
    auto stream = std::make_unique<OpenVinoSession>(api_, effective_, config_, compiled_);
    stream->effective_ = effective_;
    stream->precision_ = precision_;
    return stream;
  }

 private:
  struct Link {
    TensorHandle output;
    TensorHandle input;
  };

  std::string find_precision() const {
    std::string found = Arithmetic(api_, *compiled_, request_.get()).of_products();
    if (!found.empty()) return found;
    const std::string hint = effective_.options.at("INFERENCE_PRECISION_HINT");
    if (hint == "f16" || hint == "bf16") return hint == "f16" ? "fp16" : hint;
    const bool is_as_written = hint == "dynamic" || config_.precision == Precision::int8;
    return std::string(name_of(is_as_written ? config_.precision : Precision::fp32));
  }

  void launch() override {
    if (config_.streams == 1) {
      api_.check(api_.infer_request_infer(request_.get()));
    } else {
      // Only an asynchronous request goes to whichever of the plugin's streams is free.
      api_.check(api_.infer_request_start_async(request_.get()));
      api_.check(api_.infer_request_wait(request_.get()));
    }
    // With open shapes, the plugin chooses its kernels in the first run.
    if (config_.profile && !counters_) counters_.emplace(api_, *compiled_, request_.get());
    if (counters_) counters_->count_run();
    if (!config_.state.empty()) carry_state();
  }

  void carry_state() {
    if (!links_) links_ = link_state();
    for (const Link& link : *links_) {
      // An output that the data sizes may move or grow.
      const std::span<char> from = bytes_of(api_, link.output.get());
      const std::span<char> to = bytes_of(api_, link.input.get());
      if (from.size() != to.size()) {
        link_state();
      } else if (!from.empty()) {
        std::memmove(to.data(), from.data(), from.size());
      }
    }
  }

  // Throws for a link whose ends differ.
  std::vector<Link> link_state() const {
    const auto describe = [&](const std::string& name, const TensorHandle& tensor) {
      return Port{name, type_of(api_, tensor.get()), shape_of(api_, tensor.get())};
    };
    std::vector<Link> links;
    for (const auto& [input, output] : config_.state) {
      const PortHandle port = find_port(inputs_, input);
      if (!port) continue;
      Link link{output_named(output), tensor_at(port)};
      check_state_link(describe(input, link.input), describe(output, link.output));
      links.push_back(std::move(link));
    }
    return links;
  }

  void feed(const PortHandle& port, const std::string& name, const Tensor& tensor) {
    if (tensor.type == ElementType::string) {
      throw UnsupportedError("input " + quote(name) + " holds strings; use --backend ort");
    }
    const Port declared = describe_port(api_, port.get(), name);
    const TensorHandle target = tensor_at(port);
    // Only a blob from another tool has open sizes.
    if (!is_known(declared.shape) && fits_shape(tensor.shape, declared.shape)) {
      Shape sizes = tensor.shape;
      api_.check(api_.tensor_set_shape(target.get(), {rank_of(sizes), sizes.data()}));
    }
    const std::span<char> bytes = bytes_of(api_, target.get());
    const bool same_type = declared.type == tensor.type || declared.type == ElementType::undefined;
    if (!same_type || bytes.size() != tensor.bytes.size() ||
        shape_of(api_, target.get()) != tensor.shape) {
      refuse_input({name, declared.type, declared.shape}, tensor);
    }
    std::ranges::copy(tensor.bytes.view(), bytes.begin());
    unfed_.erase(declared.name);
  }

  void list_ports(Side& side) const {
    size_t count = 0;
    api_.check(side.count(compiled_->get(), &count));
    for (size_t i = 0; i < count; ++i) {
      side.ports.push_back(
          describe_port(api_, port_at(side, i).get(), fmt::format("{}_{}", side.word, i)));
    }
  }

  PortHandle port_at(const Side& side, size_t index) const {
    return api_.make(api_.output_const_port_free, side.by_index, compiled_->get(), index);
  }

  // A port can have several names, and the signature shows one. Null when none has this name.
  PortHandle find_port(const Side& side, const std::string& name) const {
    const auto listed = std::ranges::find(side.ports, name, &Port::name);
    if (listed != side.ports.end()) return port_at(side, listed - side.ports.begin());
    ov_output_const_port_t* port = nullptr;
    const bool found = side.by_name(compiled_->get(), name.c_str(), &port) == OK;
    return {found ? port : nullptr, api_.output_const_port_free};
  }

  TensorHandle tensor_at(const PortHandle& port) const {
    return api_.make(api_.tensor_free, api_.infer_request_get_tensor_by_const_port, request_.get(),
                     port.get());
  }

  TensorHandle output_named(const std::string& name) const {
    const PortHandle port = find_port(outputs_, name);
    if (!port) throw RunError("the compiled model has no output " + quote(name));
    return tensor_at(port);
  }

  const OpenVinoApi& api_;
  SessionConfig config_;
  Effective effective_;
  mutable std::optional<std::string> precision_;
  std::vector<std::string> output_names_;
  std::shared_ptr<const CompiledModel> compiled_;
  OpenVinoApi::Handle<ov_infer_request_t> request_;
  Side inputs_{api_.compiled_model_inputs_size, api_.compiled_model_input_by_index,
               api_.compiled_model_input_by_name, "input"};
  Side outputs_{api_.compiled_model_outputs_size, api_.compiled_model_output_by_index,
                api_.compiled_model_output_by_name, "output"};
  std::set<std::string> unfed_;
  std::optional<std::vector<Link>> links_;  // made after a run, when the outputs have their shapes
  std::optional<Counters> counters_;
};

}  // namespace

std::unique_ptr<Session> make_openvino_session(const OpenVinoApi& api, Effective identity,
                                               const SessionConfig& config) {
  return std::make_unique<OpenVinoSession>(api, std::move(identity), config,
                                           std::make_shared<const CompiledModel>(api, config));
}

}  // namespace infermeter
