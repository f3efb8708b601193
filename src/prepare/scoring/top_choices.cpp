#include "prepare/scoring/top_choices.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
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

// The scores at each place of an output. A lone score stands beside its threshold.
class ScoreView {
 public:
  ScoreView(const Tensor& tensor, std::optional<size_t> axis, double threshold)
      : tensor_(tensor),
        classes_(axis ? tensor.shape[*axis] : 1),
        scores_(std::max<int64_t>(classes_, 2), threshold) {
    for (size_t later = axis ? *axis + 1 : SIZE_MAX; later < tensor.shape.size(); ++later)
      stride_ *= tensor.shape[later];
  }

  int64_t classes() const { return classes_; }
  int64_t places() const { return tensor_.size() / classes_; }
  /// Good until the next call.
  std::span<const double> at(int64_t place) {
    const int64_t first = place / stride_ * stride_ * classes_ + place % stride_;
    for (int64_t i = 0; i < classes_; ++i) scores_[i] = value_at(tensor_, first + i * stride_);
    return scores_;
  }

 private:
  const Tensor& tensor_;
  int64_t classes_;
  int64_t stride_ = 1;
  std::vector<double> scores_;
};

std::vector<int64_t> choices_by_score(const Tensor& tensor, std::optional<size_t> axis,
                                      double threshold, bool skips_ties) {
  ScoreView scores(tensor, axis, threshold);
  return at_spaced_places(scores.places(),
                          std::clamp(most_scores / scores.classes(), fewest_places, most_places),
                          [&](int64_t place) { return top_of(scores.at(place), skips_ties); });
}

bool are_chances(std::span<const double> scores) {
  return std::ranges::min(scores) >= 0 &&
         std::abs(std::reduce(scores.begin(), scores.end()) - 1) < 0.02;
}

// The logarithms of the chances that the scores stand for.
std::vector<double> log_chances(std::span<const double> scores, bool are_logits) {
  // A chance that was rounded to nothing would make the divergence infinite.
  constexpr double least_chance = 1e-12;
  std::vector<double> logs = map_list(scores, [&](double score) {
    return are_logits ? score : std::log(std::max(score, least_chance));
  });
  const double top = std::ranges::max(logs);
  double sum = 0;
  for (const double each : logs) sum += std::exp(each - top);
  const double shift = top + std::log(sum);
  for (double& each : logs) each -= shift;
  return logs;
}

double divergence_of(std::span<const double> got, std::span<const double> want) {
  constexpr double of_lost_scores = 1000;
  const bool are_logits = !are_chances(want);
  const std::vector<double> ours = log_chances(got, are_logits);
  const std::vector<double> theirs = log_chances(want, are_logits);
  double sum = 0;
  for (size_t i = 0; i < theirs.size(); ++i) {
    if (std::isfinite(theirs[i])) sum += std::exp(theirs[i]) * (theirs[i] - ours[i]);
  }
  return sum < of_lost_scores ? std::max(sum, 0.0) : of_lost_scores;
}

// At one place. A sigmoid's labels are each decided by themselves, and so is a lone score.
ScoreMatch match_scores(std::span<const double> got, std::span<const double> want,
                        bool follows_sigmoid, bool are_logits) {
  const auto agree_at = [&](double threshold) {
    const auto is_above = [&](double score) { return score > threshold; };
    return std::ranges::equal(got, want, {}, is_above, is_above);
  };
  const bool is_sigmoid =
      follows_sigmoid && std::ranges::min(want) >= 0 && std::ranges::max(want) <= 1;
  const bool has_same_top = top_of(got, false) == top_of(want, false);
  if (want.size() > 1 && !is_sigmoid) return {1, has_same_top ? 1 : 0, 1, divergence_of(got, want)};
  // A lone score of no known kind may be a logit or a chance.
  const bool is_kept =
      has_same_top && (is_sigmoid || agree_at(0)) && ((are_logits && !is_sigmoid) || agree_at(0.5));
  if (want.size() > 1 || !is_sigmoid) return {1, is_kept ? 1 : 0};
  return {1, is_kept ? 1 : 0, 1,
          divergence_of(std::array{got[0], 1 - got[0]}, std::array{want[0], 1 - want[0]})};
}

std::vector<int64_t> choices_as_given(const Tensor& tensor) {
  return at_spaced_places(tensor.size(), most_places, [&](int64_t place) {
    return tensor.type == ElementType::string
               ? static_cast<int64_t>(std::hash<std::string>()(tensor.strings[place]))
               : int_at(tensor, place);
  });
}

}  // namespace

bool holds_classes(ElementType type) {
  return type == ElementType::string || type == ElementType::boolean ||
         (is_integer(type) && traits(type).bits >= 32);
}

bool mentions(const std::string& name, std::string_view words) {
  return std::ranges::any_of(split(words, " "),
                             [&](const std::string& word) { return contains(lower(name), word); });
}

ScoreMatch& ScoreMatch::operator+=(const ScoreMatch& other) {
  return *this = {places + other.places, kept + other.kept, distributions + other.distributions,
                  divergence + other.divergence};
}

ChoiceReader::ChoiceReader(const Model& model, const StateLinks& state) {
  const GraphIndex values(model.graph);
  for (const ValueInfo& output : model.graph.outputs) {
    ScoreLayout& layout = layouts_[output.name] =
        trace_layout(values, values.maker(output.name), model.opset());
    if (!layout.is_surely_scores &&
        mentions(output.name, "embed hidden present pooler feature box"))
      layout.has_choices = false;
    layout.is_named_scores = mentions(output.name, "logit score prob class label");
    if (layout.is_named_scores) layout.has_choices = true;
  }
  for (const std::string& carried : std::views::values(state)) {
    if (state.size() < layouts_.size()) layouts_[carried].has_choices = false;
    layouts_[carried].is_state = true;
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

ScoreMatch ChoiceReader::match(const std::string& name, const Tensor& got,
                               const Tensor& want) const {
  // Fewer channels than this are those of an image.
  constexpr int64_t least_classes_of_a_map = 5;
  const ScoreLayout layout = entry_or(layouts_, name, {});
  ScoreMatch match;
  if (!layout.has_choices) return match;
  if (holds_classes(want.type)) {
    match.places = want.size();
    for (int64_t place = 0; place < match.places && holds_classes(got.type); ++place) {
      const bool is_same = want.type == ElementType::string
                               ? got.strings.at(place) == want.strings[place]
                               : int_at(got, place) == int_at(want, place);
      match.kept += is_same ? 1 : 0;
    }
    return match;
  }
  if (!is_numeric(want.type)) return match;
  const auto axis = class_axis(want.shape, layout, 1);
  ScoreView ours(got, axis, layout.threshold);
  ScoreView theirs(want, axis, layout.threshold);
  const bool is_sigmoid = layout.threshold > 0;
  const bool is_vector = theirs.places() == 1 && (theirs.classes() > 1 || is_sigmoid);
  const bool is_map = layout.axis == 1 && theirs.classes() >= least_classes_of_a_map;
  if (!layout.is_surely_scores && !layout.is_named_scores && !is_vector && !is_map) return match;
  const auto count = static_cast<size_t>(theirs.classes());
  const bool are_logits = mentions(name, "logit");
  for (int64_t place = 0; place < theirs.places(); ++place) {
    const std::span<const double> wanted = theirs.at(place).first(count);
    if (top_of(wanted, false) == no_choice) continue;
    ScoreMatch one = match_scores(ours.at(place).first(count), wanted, is_sigmoid, are_logits);
    // Quantised scores have a scale that is not known.
    if (!is_floating(want.type)) one = {1, one.kept};
    match += one;
  }
  return match;
}

bool ChoiceReader::may_be_embedding(const std::string& name) const {
  const ScoreLayout layout = entry_or(layouts_, name, {});
  return !layout.is_surely_scores && !layout.is_named_scores && layout.threshold == 0 &&
         !layout.is_state && !mentions(name, "box present");
}

}  // namespace infermeter
