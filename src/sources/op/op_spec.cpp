#include "sources/op/op_spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "graph/onnx/shapes.hpp"
#include "sources/op/op_call.hpp"

namespace infermeter {
namespace {

// Constants are made in memory, and must fit in one ONNX file.
constexpr int64_t most_constant_bytes = int64_t{1} << 30;

Tensor seeded_tensor(const Node& node, size_t index, const Operand& operand) {
  Random random(index, node.op);
  const auto draw = [&](double low, double high) {
    return make_tensor(operand.type, operand.shape,
                       [&](int64_t) { return random.uniform(low, high); });
  };
  const auto draw_whole = [&](int64_t low, int64_t high) {
    return make_tensor(operand.type, operand.shape,
                       [&](int64_t) { return static_cast<double>(random.integer(low, high)); });
  };
  // Without VNNI, wider weights saturate the sums of some kernels.
  if (operand.type == ElementType::int8) return draw_whole(-63, 63);
  if (operand.type == ElementType::uint8) return draw_whole(0, 255);
  if (!is_floating(operand.type))
    return node.op == "Div" || node.op == "Mod" ? draw_whole(1, 9) : draw_whole(0, 1);
  // The other operators may divide by their constants, or take their roots.
  const bool sums = is_plain_product(node.op) && product_kind(node.op) != ProductKind::attention;
  if (!sums || operand.shape.size() < 2) return draw(0.5, 1.5);
  const int64_t terms = std::max<int64_t>(element_count(std::span(operand.shape).subspan(1)), 1);
  const double reach = std::sqrt(3.0 / static_cast<double>(terms));
  return draw(-reach, reach);
}

void mark_constants(OperatorCall& call) {
  int64_t bytes = 0;
  for (Operand& operand : call.operands) {
    if (call.constant_weights && &operand != &call.operands.front() &&
        operand.kind == Operand::Kind::input) {
      operand.kind = Operand::Kind::seeded;
    }
    if (operand.kind != Operand::Kind::input) bytes += byte_size(operand.type, operand.shape);
  }
  if (bytes > most_constant_bytes) {
    throw InputError("its constants take more than 1 GB; make them inputs");
  }
}

// Each IR version is the first for the opset beside it.
int64_t ir_version_for(const std::map<std::string, int64_t>& opsets) {
  int64_t version = entry_or(opsets, "ai.onnx.ml", 0) > 3 ? 10 : 8;
  for (const auto& [opset, needed] : {std::pair{19, 9}, {21, 10}, {23, 11}, {24, 12}, {25, 13}}) {
    if (opsets.at("") >= opset) version = std::max<int64_t>(version, needed);
  }
  return version;
}

// The library lets these through, and each runtime would refuse them in words of its own.
void check_convolution(const Node& node, const std::vector<Operand>& operands) {
  if (!node.domain.empty() || (node.op != "Conv" && node.op != "ConvTranspose")) return;
  if (operands.size() < 2 || operands[0].shape.size() < 3 ||
      operands[1].shape.size() != operands[0].shape.size()) {
    throw InputError("its input and its weights need the same number of axes, three or more");
  }
  const Shape& weights = operands[1].shape;
  const auto groups = node.get<int64_t>("group", 1);
  const bool transposed = node.op == "ConvTranspose";
  const int64_t reads = transposed ? weights[0] : weights[1] * groups;
  const int64_t makes = transposed ? weights[1] * groups : weights[0];
  if (reads != operands[0].shape[1] || weights[0] % groups != 0) {
    throw InputError(fmt::format("weights of {} in {} do not suit an input of {}",
                                 format_shape(weights), plural(groups, "group"),
                                 plural(operands[0].shape[1], "channel")));
  }
  if (const Shape kernel(weights.begin() + 2, weights.end());
      node.get("kernel_shape", kernel) != kernel) {
    throw InputError("its kernel is not that of its weights");
  }
  if (node.has_input(2) && operands[2].shape != Shape{makes}) {
    throw InputError(fmt::format("its bias must have the shape {}", makes));
  }
}

void check_gemm(const Node& node, const std::vector<Operand>& operands, const Shape& output) {
  if (!node.domain.empty() || node.op != "Gemm") return;
  const int64_t left = operands[0].shape.at(node.flag("transA") ? 0 : 1);
  const int64_t right = operands[1].shape.at(node.flag("transB") ? 1 : 0);
  if (left != right) throw InputError(fmt::format("its inner sizes are {} and {}", left, right));
  if (!node.has_input(2)) return;
  const Shape& bias = operands[2].shape;
  const auto broadcasts = [](int64_t size, int64_t to) { return size == 1 || size == to; };
  if (bias.size() > output.size() ||
      !std::equal(bias.rbegin(), bias.rend(), output.rbegin(), broadcasts)) {
    throw InputError("its bias does not suit an output of " + format_shape(output));
  }
}

std::vector<ValueInfo> outputs_of(const Model& model, const OperatorCall& call) {
  std::vector<ValueInfo> outputs = checked_outputs(model);
  if (const Inference inference = infer_shapes(model); inference.failed_node) {
    throw InputError(inference.failure);
  }
  if (call.declared_outputs.size() > outputs.size())
    throw InputError("it has more out= than outputs");
  for (size_t i = 0; i < outputs.size(); ++i) {
    ValueInfo& output = outputs[i];
    const bool inferred = output.dims && output.type != ElementType::undefined;
    if (i >= call.declared_outputs.size()) {
      if (inferred) continue;
      throw InputError(
          "the shape of its output cannot be worked out; give the operands that decide "
          "it as values, or declare each output with out=SHAPE@TYPE");
    }
    const Operand& declared = call.declared_outputs[i];
    const auto agrees = [](int64_t size, int64_t given) { return size < 0 || size == given; };
    if ((output.type != ElementType::undefined && output.type != declared.type) ||
        (inferred && !std::ranges::equal(declared_shape(output), declared.shape, agrees))) {
      throw InputError(fmt::format("its output is {} {}, unlike its out=", name_of(output.type),
                                   format_dims(output)));
    }
    output = declare(output.name, declared.type, declared.shape);
  }
  return outputs;
}

Model build(OperatorCall call) {
  expand_short_form(call);
  mark_constants(call);
  const auto [node, opsets] = resolve_call(call);
  check_convolution(node, call.operands);
  Model model{ir_version_for(opsets), opsets, {.name = node.name, .nodes = {node}}, ""};
  Graph& graph = model.graph;
  // Seeded constants are checked as inputs, so that a wrong spec costs no time.
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const Operand& operand = call.operands[i];
    if (operand.kind == Operand::Kind::given) {
      graph.weights[node.inputs[i]] = given_tensor(operand);
    } else if (operand.kind != Operand::Kind::omitted) {
      graph.inputs.push_back(declare(node.inputs[i], operand.type, operand.shape));
    }
  }
  graph.outputs = outputs_of(model, call);
  check_gemm(node, call.operands, declared_shape(graph.outputs.front()));
  for (size_t i = 0; i < call.operands.size(); ++i) {
    if (call.operands[i].kind != Operand::Kind::seeded) continue;
    graph.weights[node.inputs[i]] = seeded_tensor(node, i, call.operands[i]);
  }
  std::erase_if(graph.inputs,
                [&](const ValueInfo& input) { return graph.weights.contains(input.name); });
  if (graph.inputs.empty())
    throw InputError("it has no input, so a runtime would compute it only once");
  return model;
}

}  // namespace

Model build_operator_model(std::string_view spec) try {
  return build(parse_operator_call(spec));
} catch (const InputError& error) {
  throw InputError(fmt::format("cannot build {}: {}; for example, op:{}",
                               quote("op:" + std::string(spec)), error.what(),
                               example_spec(split(spec, ":").front())));
}

std::vector<std::string> operator_suite() {
  return {
      "conv2d:2x512x7x7:512x512x3x3:pad=1",
      "conv2d:2x3x224x224:64x3x7x7:pad=3:stride=2",
      "conv2d:2x64x56x56:64x64x3x3:pad=1",
      "conv2d:2x64x56x56:64x64x1x1",
      "conv2d:2x64x56x56:128x64x1x1:stride=2",
      "conv2d:2x128x28x28:256x128x3x3:pad=1:stride=2",
      "relu:2x512x112x112",
      "multiply:64x64:64x64",
      "dense:32x32:32x32",
      "softmax:1024x2048",
      "max_pool2d:2x64x112x112:kernel=3:pad=1:stride=2",
      "batch_norm:2x512x32x32",
  };
}

}  // namespace infermeter
