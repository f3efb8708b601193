#include "commands/tune/top_choices.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <span>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/facts.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {
namespace {

// For one output of one call.
constexpr int64_t most_places = 4096;
constexpr int64_t fewest_places = 16;
constexpr int64_t most_scores = int64_t{1} << 20;
constexpr double tied_within = 1e-6;

bool mentions(const std::string& name, std::string_view words) {
  return std::ranges::any_of(split(words, " "),
                             [&](const std::string& word) { return contains(lower(name), word); });
}

const Node* source_of(const GraphIndex& values, const Node& node) {
  for (const std::string& input : node.inputs) {
    const Node* maker = values.maker(input);
    if (maker != nullptr && maker->op != "Constant") return maker;
  }
  return nullptr;
}

// Goes back from an output to the node that laid out its values.
ScoreLayout trace_layout(const GraphIndex& values, const Node* node, int64_t opset) {
  static const auto keep_axes = operator_set(
      "Identity Cast Dropout QuantizeLinear DequantizeLinear BatchNormalization Resize Upsample");
  ScoreLayout layout;
  std::vector<Shape> orders;
  for (; node != nullptr; node = source_of(values, *node)) {
    if (node->op == "Sigmoid") layout.threshold = 0.5;
    if (node->op == "Transpose") orders.push_back(node->get<Shape>("perm", {}));
    if (node->op != "Transpose" && !is_elementwise(*node) && !keep_axes.contains(node->op)) break;
  }
  if (node == nullptr) return layout;
  const std::string& op = node->op;
  layout.has_choices = !mentions(op, "layernorm lpnorm rmsnorm reducel2") && !is_recurrent(op);
  layout.is_surely_scores = op.ends_with("Softmax") || op == "ArgMax" || op == "ArgMin";
  if (op.ends_with("Softmax")) layout.axis = node->get<int64_t>("axis", opset < 13 ? 1 : -1);
  if (product_kind(op) == ProductKind::convolution || op.ends_with("Pool")) layout.axis = 1;
  if (product_kind(op) == ProductKind::matrix) layout.axis = -1;
  for (const Shape& order : std::views::reverse(orders)) {
    if (!layout.axis) break;
    // With no order, the axes are reversed.
    const int64_t before = *layout.axis + (*layout.axis < 0 ? std::ssize(order) : 0);
    layout.axis =
        order.empty() ? -1 - *layout.axis : std::ranges::find(order, before) - order.begin();
  }
  return layout;
}

// Nothing where each sample has one score.
std::optional<size_t> class_axis(const Shape& shape, const ScoreLayout& layout, int64_t batch) {
  const int64_t rank = rank_of(shape);
  if (element_count(shape) == batch) return std::nullopt;
  if (layout.axis && *layout.axis >= -rank && *layout.axis < rank)
    return normalise_axis(*layout.axis, shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] > 1) return axis;
  }
  return std::nullopt;
}

Tensor without_filling(const Tensor& tensor, std::optional<size_t> classes, int64_t batch,
                       int64_t samples) {
  for (size_t axis = 0; samples < batch && axis < tensor.shape.size(); ++axis) {
    const int64_t size = tensor.shape[axis];
    if (axis != classes && size >= batch && size % batch == 0)
      return take(tensor, axis, int_range(0, size / batch * samples));
  }
  return tensor;
}

// The place of the greatest.
int64_t top_of(std::span<const double> scores, bool skips_ties) {
  if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) return no_choice;
  const auto top = std::ranges::max_element(scores);
  const auto is_tied = [&](double score) { return score >= *top - tied_within * std::abs(*top); };
  return skips_ties && std::ranges::count_if(scores, is_tied) > 1 ? no_choice
                                                                  : top - scores.begin();
}

// From the last place back, since the last token's choice is the one that a generator uses.
std::vector<int64_t> at_spaced_places(int64_t places, int64_t most,
                                      const std::function<int64_t(int64_t)>& choice) {
  std::vector<int64_t> chosen;
  // An odd step does not stay in one column of an image.
  const int64_t step = places / most / 2 * 2 + 1;
  for (int64_t place = places - 1; place >= 0; place -= step) chosen.push_back(choice(place));
  return chosen;
}

std::vector<int64_t> choices_by_score(const Tensor& tensor, std::optional<size_t> axis,
                                      double threshold, bool skips_ties) {
  const int64_t classes = axis ? tensor.shape[*axis] : 1;
  int64_t stride = 1;
  for (size_t later = axis ? *axis + 1 : SIZE_MAX; later < tensor.shape.size(); ++later)
    stride *= tensor.shape[later];
  std::vector<double> scores(std::max<int64_t>(classes, 2), threshold);
  const auto choice = [&](int64_t place) {
    const int64_t first = place / stride * stride * classes + place % stride;
    for (int64_t i = 0; i < classes; ++i) scores[i] = value_at(tensor, first + i * stride);
    return top_of(scores, skips_ties);
  };
  return at_spaced_places(tensor.size() / classes,
                          std::clamp(most_scores / classes, fewest_places, most_places), choice);
}

std::vector<int64_t> choices_as_given(const Tensor& tensor) {
  return at_spaced_places(tensor.size(), most_places, [&](int64_t place) {
    return tensor.type == ElementType::string
               ? static_cast<int64_t>(std::hash<std::string>()(tensor.strings[place]))
               : int_at(tensor, place);
  });
}

// Narrower integers are quantised scores, or pixels.
bool holds_classes(ElementType type) {
  return type == ElementType::string || type == ElementType::boolean ||
         (is_integer(type) && traits(type).bits >= 32);
}

}  // namespace

ChoiceReader::ChoiceReader(const Model& model, const StateLinks& state) {
  const GraphIndex values(model.graph);
  for (const ValueInfo& output : model.graph.outputs) {
    ScoreLayout& layout = layouts_[output.name] =
        trace_layout(values, values.maker(output.name), model.opset());
    if (!layout.is_surely_scores &&
        mentions(output.name, "embed hidden present pooler feature box"))
      layout.has_choices = false;
    if (mentions(output.name, "logit score prob class label")) layout.has_choices = true;
  }
  for (const std::string& carried : std::views::values(state)) {
    if (state.size() < layouts_.size()) layouts_[carried].has_choices = false;
  }
}

Choices ChoiceReader::read(const TensorMap& outputs, int64_t batch, int64_t samples,
                           bool skips_ties) const {
  Choices choices;
  for (const auto& [name, tensor] : outputs) {
    const ScoreLayout layout = entry_or(layouts_, name, {});
    if (!layout.has_choices || tensor.size() == 0) continue;
    if (holds_classes(tensor.type)) {
      choices[name] = choices_as_given(without_filling(tensor, std::nullopt, batch, samples));
    } else if (is_numeric(tensor.type)) {
      const auto axis = class_axis(tensor.shape, layout, batch);
      choices[name] = choices_by_score(without_filling(tensor, axis, batch, samples), axis,
                                       layout.threshold, skips_ties);
    }
  }
  return choices;
}

}  // namespace infermeter
