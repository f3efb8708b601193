#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "sources/op/op_call.hpp"

namespace infermeter {
namespace {

void rename(OperatorCall& call, const std::string& key, const std::string& attribute,
            const std::string& value) {
  call.attributes.erase(key);
  if (!call.attributes.emplace(attribute, value).second) {
    throw InputError(fmt::format("give {} or {}, not both", key, attribute));
  }
}

// `stride=2` and `stride=2x1` become ONNX's lists.
void expand_window(OperatorCall& call, size_t axes) {
  for (const Operand& operand :
       std::span(call.operands).first(call.op.starts_with("Conv") ? 2 : 1)) {
    if (operand.shape.size() == axes + 2) continue;
    throw InputError(fmt::format("{} must have {} axes", format_shape(operand.shape), axes + 2));
  }
  for (const auto& [key, attribute] : {std::pair{"kernel", "kernel_shape"},
                                       {"stride", "strides"},
                                       {"dilation", "dilations"},
                                       {"pad", "pads"}}) {
    if (!call.attributes.contains(key)) continue;
    std::vector<std::string> sizes = split(call.attributes.at(key), "x");
    if (sizes.size() == 1) sizes.assign(axes, std::string(sizes.front()));
    if (sizes.size() != axes) {
      throw InputError(fmt::format("{} takes one size, or one for each of {} axes", key, axes));
    }
    const std::string list = join(sizes, ",");
    rename(call, key, attribute,
           std::string_view(key) == "pad" ? fmt::format("{0},{0}", list) : list);
  }
}

template <size_t Axes>
void convolution(OperatorCall& call) {
  expand_window(call, Axes);
  if (call.attributes.contains("groups")) {
    rename(call, "groups", "group", std::string(call.attributes.at("groups")));
  }
  // Optional in ONNX, but some importers need it.
  const Shape& weights = call.operands[1].shape;
  call.attributes.emplace(
      "kernel_shape", replace_all(format_shape({weights.begin() + 2, weights.end()}), "x", ","));
}

void pool(OperatorCall& call) {
  expand_window(call, 2);
  if (!call.attributes.contains("kernel_shape")) throw InputError("it needs kernel=SIZE");
}

void transpose_weights(OperatorCall& call) { call.attributes.emplace("transB", "1"); }

void add_vectors(OperatorCall& call, const Shape& shape, std::initializer_list<const char*> names) {
  const ElementType type = call.operands.front().type;
  for (const char* name : names)
    call.operands.push_back({.type = type, .shape = shape, .name = name});
}

void batch_norm(OperatorCall& call) {
  const Shape shape = call.operands.front().shape;
  if (shape.size() < 2) throw InputError("its input needs a channel axis");
  add_vectors(call, {shape[1]}, {"scale", "bias", "mean", "variance"});
}

void layer_norm(OperatorCall& call) {
  const Shape shape = call.operands.front().shape;
  const auto axis = call.attributes.contains("axis") ? parse_int(call.attributes.at("axis")) : -1;
  if (!axis || *axis < -rank_of(shape) || *axis >= rank_of(shape)) {
    throw InputError("its input has no such axis");
  }
  add_vectors(call, {(*axis < 0 ? shape.end() : shape.begin()) + *axis, shape.end()},
              {"scale", "bias"});
}

struct ShortForm {
  std::string_view name;
  std::string_view op;
  std::string_view operands;  // their names; a bias may be left out
  std::string_view example;
  void (*expand)(OperatorCall&) = nullptr;
};

constexpr auto short_forms = std::to_array<ShortForm>({
    {"conv1d", "Conv", "x w bias", "1x64x256:64x64x3:pad=1", convolution<1>},
    {"conv2d", "Conv", "x w bias", "2x64x56x56:64x64x3x3:pad=1:stride=2", convolution<2>},
    {"conv3d", "Conv", "x w bias", "1x8x16x16x16:8x8x3x3x3:pad=1", convolution<3>},
    {"conv2d_transpose", "ConvTranspose", "x w bias", "1x64x28x28:64x32x2x2:stride=2",
     convolution<2>},
    {"dense", "Gemm", "x w bias", "32x512:1000x512", transpose_weights},
    {"matmul", "MatMul", "a b", "128x256:256x64"},
    {"add", "Add", "a b", "64x64:64x64"},
    {"subtract", "Sub", "a b", "64x64:64x64"},
    {"multiply", "Mul", "a b", "64x64:64x64"},
    {"divide", "Div", "a b", "64x64:64x64"},
    {"relu", "Relu", "x", "2x64x56x56"},
    {"sigmoid", "Sigmoid", "x", "2x64x56x56"},
    {"tanh", "Tanh", "x", "2x64x56x56"},
    {"gelu", "Gelu", "x", "128x3072"},
    {"softmax", "Softmax", "x", "1024x2048"},
    {"max_pool2d", "MaxPool", "x", "2x64x112x112:kernel=3:pad=1:stride=2", pool},
    {"avg_pool2d", "AveragePool", "x", "2x64x56x56:kernel=2:stride=2", pool},
    {"global_avg_pool2d", "GlobalAveragePool", "x", "2x512x7x7"},
    {"batch_norm", "BatchNormalization", "x", "2x512x32x32", batch_norm},
    {"layer_norm", "LayerNormalization", "x", "128x768", layer_norm},
});

const ShortForm* find_form(std::string_view name) {
  const auto* found = std::ranges::find(short_forms, name, &ShortForm::name);
  return found == short_forms.end() ? nullptr : found;
}

}  // namespace

void expand_short_form(OperatorCall& call) {
  const ShortForm* form = call.domain.empty() ? find_form(call.op) : nullptr;
  if (form == nullptr) return;
  const std::vector<std::string> names = split(form->operands, " ");
  const bool may_have_bias = names.back() == "bias";
  const size_t needed = names.size() - (may_have_bias ? 1 : 0);
  if (call.operands.size() < needed || call.operands.size() > names.size()) {
    throw InputError(fmt::format(
        "{} takes {}{}, not {}", form->name, plural(static_cast<int64_t>(needed), "shape"),
        may_have_bias ? " and an optional bias" : "", call.operands.size()));
  }
  for (size_t i = 0; i < call.operands.size(); ++i) call.operands[i].name = names[i];
  call.op = form->op;
  if (form->expand != nullptr) form->expand(call);
}

std::vector<std::string> short_form_names() {
  return map_list(short_forms, [](const ShortForm& form) { return std::string(form.name); });
}

std::string example_spec(std::string_view name) {
  const ShortForm* form = find_form(name);
  if (form == nullptr) return "TopK:8x1000:int64=5:axis=1";
  return fmt::format("{}:{}", form->name, form->example);
}

}  // namespace infermeter
