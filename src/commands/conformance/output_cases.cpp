#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "commands/conformance/cases.hpp"

namespace infermeter {
namespace {

const StateLinks layer_state = {{"sum", "next"}};

int64_t call_again(GraphRunner& runner, int64_t calls) {
  const Round round{.max_calls = calls, .duration_ms = 1000};
  return std::ssize(runner.ask({.action = Action::round, .round = round}).times_ns);
}

// The second pass shows that new inputs start the state afresh.
void expect_state_carried(GraphRunner& runner, const KnownGraph& layer) {
  for (const uint64_t variant : {0, 1}) {
    expect_right_call(runner, layer, variant);
    const int64_t calls = call_again(runner, 3);
    TensorMap inputs = layer.inputs(variant);
    for (int64_t call = 0; call < calls; ++call) inputs["sum"] = layer.outputs(inputs).at("next");
    expect_outputs(runner.outputs(), layer, inputs, "after " + plural(calls + 1, "call"));
  }
}

}  // namespace

void expect_outputs(const TensorMap& got, const KnownGraph& graph, const TensorMap& inputs,
                    std::string_view when) {
  for (const auto& [name, right] : graph.outputs(inputs)) {
    const std::string output = fmt::format("{}, output {}", when, quote(name));
    if (!got.contains(name)) throw RunError(output + " is missing");
    const Tensor& tensor = got.at(name);
    if (tensor.type != right.type || tensor.shape != right.shape) {
      throw RunError(fmt::format("{} is {} {} and should be {} {}", output, name_of(tensor.type),
                                 format_shape(tensor.shape), name_of(right.type),
                                 format_shape(right.shape)));
    }
    // By value, since a zero may have either sign.
    for (int64_t at = 0; at < right.size(); ++at) {
      if (value_at(tensor, at) == value_at(right, at)) continue;
      throw RunError(fmt::format("{} has {} at index {} and should have {}", output,
                                 value_at(tensor, at), at, value_at(right, at)));
    }
  }
}

void expect_right_call(GraphRunner& runner, const KnownGraph& graph, uint64_t variant) {
  const TensorMap inputs = graph.inputs(variant);
  expect_outputs(runner.run(inputs), graph, inputs,
                 variant == 0 ? "after one call" : "on new inputs");
}

std::string check_right_outputs(GraphRunner& runner) {
  const KnownGraph layer = layer_graph();
  const std::string device = runner.load(layer).device;
  if (split(device, "+").front() != runner.device())
    throw RunError("the session says that it runs on " + quote(device));
  expect_right_call(runner, layer);
  return "three outputs were exact";
}

std::string check_new_inputs(GraphRunner& runner) {
  constexpr uint64_t variants = 3;
  const KnownGraph layer = layer_graph();
  runner.load(layer);
  // Right or not, it is the call whose outputs must not come back.
  runner.run(layer.inputs(0));
  for (uint64_t variant = 1; variant <= variants; ++variant)
    expect_right_call(runner, layer, variant);
  const std::string calls = plural(call_again(runner, 20), "more call");
  expect_outputs(runner.outputs(), layer, layer.inputs(variants), "after " + calls);
  return fmt::format("the outputs followed {} new inputs, and held for {}", variants, calls);
}

std::string check_true_fp32(GraphRunner& runner) {
  const KnownGraph layer = layer_graph();
  const std::string precision = runner.load(layer).precision;
  if (precision != "fp32") throw RunError("the session says that it computes in " + precision);
  // TF32, fp16 and bf16 all round this part away.
  TensorMap inputs = layer.inputs(0);
  const Tensor x = inputs.at("x");
  inputs["x"] = make_tensor(x.type, x.shape, [&](int64_t at) { return value_at(x, at) + 0x1p-12; });
  expect_outputs(runner.run(inputs), layer, inputs, "on inputs that only fp32 holds");
  return "a product kept the bits that TF32 drops";
}

std::string check_carried_state(GraphRunner& runner) {
  const KnownGraph layer = layer_graph();
  runner.load(layer, {.state = layer_state});
  expect_state_carried(runner, layer);
  return "state went from call to call, and new inputs reset it";
}

std::string check_integer_types(GraphRunner& runner) {
  const KnownGraph types = types_graph();
  runner.load(types);
  expect_right_call(runner, types);
  return "int32, int64, uint8 and bool were exact";
}

std::string check_fp16(GraphRunner& runner) {
  const KnownGraph half = half_graph();
  const std::string precision = runner.load(half).precision;
  expect_right_call(runner, half);
  return "a product of fp16 tensors was exact, computed in " + precision;
}

std::string check_cuda_graph(GraphRunner& runner) {
  const KnownGraph layer = layer_graph();
  const Effective& effective = runner.load(layer, {.state = layer_state, .cuda_graph = true});
  // Each runtime has a name of its own for the option.
  const auto turns_graph_on = [](const auto& option) {
    return contains(option.first, "cuda_graph") && option.second == "1";
  };
  if (std::ranges::none_of(effective.options, turns_graph_on))
    throw RunError("the session took --cuda-graph, but does not report a graph");
  expect_state_carried(runner, layer);
  return "the replayed graph followed new inputs and carried state";
}

std::string check_streams(GraphRunner& runner) {
  const KnownGraph layer = layer_graph();
  if (runner.load(layer, {.streams = 2}).streams < 2)
    throw UnsupportedError("the runtime runs one call at a time");
  int64_t calls = 0;
  for (const uint64_t variant : {0, 1}) {
    expect_right_call(runner, layer, variant);
    calls += call_again(runner, 40);
    expect_outputs(runner.outputs(), layer, layer.inputs(variant), "beside a second stream");
  }
  return "the outputs held over " + plural(calls, "call") + " on two streams";
}

}  // namespace infermeter
