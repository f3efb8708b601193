#include "commands/tune/sample_call.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/lists.hpp"
#include "base/tensor_pack.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/tensor_ops.hpp"
#include "inputs/generate.hpp"
#include "measure/runner.hpp"
#include "result/output_error.hpp"

namespace infermeter {
namespace {

constexpr int64_t most_kept_elements = 1 << 16;

// The values that the model would have got with no file of samples.
TensorMap stand_ins(const WorkloadBuilder& builder, FeedPlan timed) {
  InputOptions options = builder.options();
  options.given.clear();
  options.spec.clear();
  options.dims.clear();
  for (const InputPlan& input : builder.first_plan().inputs)
    options.shapes[input.name] = input.shape;
  const FeedPlan plain = at_batch(plan_inputs(builder.source().model(), options), timed.batch);
  for (size_t i = 0; i < timed.inputs.size(); ++i) timed.inputs[i].fill = plain.inputs.at(i).fill;
  return generate_inputs(timed, options.seed);
}

std::optional<TensorMap> outputs_on(Runtimes& runtimes, const SessionConfig& config,
                                    const TensorMap& inputs) {
  std::optional<TensorMap> made;
  try {
    run_feed(runtimes, config, {1, [&](int64_t) { return inputs; }, {}},
             [&](int64_t, const TensorMap& outputs) { made = outputs; });
  } catch (const CaseFailure&) {
    return std::nullopt;
  }
  return made;
}

// Each string ends with a zero byte.
Blob stored_bytes(const Tensor& tensor) {
  std::string text;
  for (const std::string& each : tensor.strings) text += each.substr(0, each.find('\0')) + '\0';
  return tensor.type == ElementType::string ? Blob(text) : tensor.bytes;
}

// Integers jump with any rounding, and a GPU keeps state to itself, so those serve only alone.
std::vector<std::string> outputs_to_check(const TensorMap& outputs, const SessionConfig& config) {
  std::map<int, std::vector<std::string>> by_rank;
  for (const auto& [name, tensor] : outputs) {
    if (!has(config.outputs, name) || !is_numeric(tensor.type) ||
        tensor.type == ElementType::bfloat16 || tensor.size() == 0 ||
        find_non_finite({{name, tensor}}))
      continue;
    const bool is_state = has(std::views::values(config.state), name);
    by_rank[(is_floating(tensor.type) ? 0 : 2) + (is_state ? 1 : 0)].push_back(name);
  }
  return by_rank.empty() ? std::vector<std::string>() : by_rank.begin()->second;
}

}  // namespace

SampleCall make_sample_call(Runtimes& runtimes, const WorkloadBuilder& builder,
                            const PreparedCase& prepared) {
  const Workload& work = *prepared.work;
  const bool is_private = !builder.options().given.empty();
  SampleCall call{is_private ? stand_ins(builder, work.plan) : read_pack(work.inputs.path()), {}};
  call.outputs = outputs_on(runtimes, prepared.config, call.inputs);
  if (call.outputs || !is_private) return call;
  // The user may have given inputs because random integers break the model.
  for (const double value : {1, 0}) {
    TensorMap plain = call.inputs;
    for (Tensor& tensor : std::views::values(plain)) {
      if (is_integer(tensor.type)) tensor = filled(tensor.type, tensor.shape, value);
    }
    if (auto outputs = outputs_on(runtimes, prepared.config, plain)) return {plain, outputs};
  }
  return call;
}

Json write_sample_inputs(const SampleCall& call, const FeedPlan& plan, const Model& model,
                         bool has_fixed_shapes, AtomicFile& file) {
  Json stored = Json::array();
  for (const InputPlan& input : plan.inputs) {
    const Tensor& tensor = call.inputs.at(input.name);
    const ValueInfo& declared =
        *std::ranges::find(model.graph.inputs, input.name, &ValueInfo::name);
    const Json takes = declared.dims ? Json(declared_shape(declared)) : Json();
    const size_t offset = file.size();
    file.write(stored_bytes(tensor));
    stored.push_back({{"name", input.name},
                      {"type", name_of(tensor.type)},
                      {"shape", tensor.shape},
                      {"takes", has_fixed_shapes ? Json(tensor.shape) : takes},
                      {"batch_axis", or_null(input.batch_axis)},
                      {"offset", offset},
                      {"bytes", file.size() - offset}});
  }
  return stored;
}

Json write_sample_outputs(const SampleCall& call, const PreparedCase& prepared, double limit,
                          AtomicFile& file) {
  if (!call.outputs || prepared.work->is_random) return {};
  Json stored = Json::array();
  for (const std::string& name : outputs_to_check(*call.outputs, prepared.config)) {
    const Tensor& tensor = call.outputs->at(name);
    const int64_t kept = std::min(tensor.size(), most_kept_elements);
    stored.push_back({{"name", name},
                      {"type", name_of(tensor.type)},
                      {"count", tensor.size()},
                      {"kept", kept},
                      {"offset", file.size()}});
    const auto element = [&](int64_t i) { return value_at(tensor, i); };
    file.write(make_tensor(ElementType::float64, {kept}, element).bytes);
  }
  if (stored.empty()) return {};
  // It tells a program that the user has put other inputs in the place of these.
  uint64_t sum = 0;
  for (const Tensor& tensor : std::views::values(call.inputs)) {
    const Blob bytes = stored_bytes(tensor);
    for (const char byte : bytes.view()) sum += static_cast<unsigned char>(byte);
  }
  return {{"inputs_sum", sum}, {"limit", limit}, {"outputs", stored}};
}

}  // namespace infermeter
