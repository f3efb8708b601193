#include "prepare/scoring/likeness_tally.hpp"

#include <algorithm>
#include <cmath>

#include "graph/core/graph.hpp"
#include "result/output_error.hpp"

namespace infermeter {
namespace {

bool is_suppression(const Node& node) { return node.op == "NonMaxSuppression"; }

std::string second_axis_name(const ValueInfo& value) {
  return value.dims && value.dims->size() > 1 ? value.dims->at(1).name : "";
}

// Nothing where the reference has no direction. What it masks with an infinity does not count.
std::optional<double> cosine_of(const Tensor& got, const Tensor& want) {
  double product = 0;
  double ours = 0;
  double theirs = 0;
  for (int64_t i = 0, count = want.size(); i < count; ++i) {
    const double wanted = value_at(want, i);
    if (!std::isfinite(wanted)) continue;
    const double value = value_at(got, i);
    product += value * wanted;
    ours += value * value;
    theirs += wanted * wanted;
  }
  if (theirs == 0 || want.size() < 2) return std::nullopt;
  const double cosine = product / std::sqrt(ours * theirs);
  return std::isfinite(cosine) ? std::clamp(cosine, -1.0, 1.0) : 0;
}

std::optional<double> mean_over(double sum, int64_t count) {
  return count > 0 ? std::optional(sum / static_cast<double>(count)) : std::nullopt;
}

}  // namespace

LikenessTally::LikenessTally(const Model& model, const StateLinks& state, bool wants_only_cosine)
    : reader_(model, state),
      wants_only_cosine_(wants_only_cosine),
      suppresses_(has_node(model.graph, is_suppression)) {
  const auto mask = std::ranges::find_if(model.graph.inputs, [](const ValueInfo& input) {
    return mentions(input.name, "mask") && input.dims && input.dims->size() == 2;
  });
  if (mask == model.graph.inputs.end()) return;
  mask_ = mask->name;
  for (const ValueInfo& output : model.graph.outputs) {
    const std::string name = second_axis_name(output);
    if ((!name.empty() && name == second_axis_name(*mask)) ||
        mentions(output.name, "start end token"))
      along_mask_.insert(output.name);
  }
}

void LikenessTally::drop_padding(const Tensor& mask, TensorMap& outputs) const {
  // PyTorch's key_padding_mask marks the padding, and an attention_mask marks the tokens.
  const bool marks_padding = mentions(mask_, "pad");
  std::vector<int64_t> tokens;
  for (int64_t place = 0; place < mask.size(); ++place) {
    const double value = value_at(mask, place);
    if (value != 0 && value != 1) return;
    if ((value == 0) == marks_padding) tokens.push_back(place);
  }
  if (std::ssize(tokens) == mask.size()) return;
  for (auto& [name, tensor] : outputs) {
    const Shape& shape = tensor.shape;
    // A vector may be as long as the sequence by chance.
    const size_t least_rank = along_mask_.contains(name) ? 2 : 3;
    if (shape.size() >= least_rank && shape[0] == 1 && shape[1] == mask.size())
      tensor = take(tensor, 1, tokens);
  }
}

void LikenessTally::add_output(const std::string& name, const Tensor* got, const Tensor& want) {
  // Any rounding can change the length of a list of finds, which only `boxes` can judge.
  const bool is_lost =
      got == nullptr || got->shape != want.shape || is_numeric(got->type) != is_numeric(want.type);
  if (want.size() == 0 || (is_lost && suppresses_)) return;
  const Tensor blank =
      is_lost ? make_tensor(ElementType::float32, want.shape, [](int64_t /*place*/) { return NAN; })
              : Tensor{};
  const Tensor& ours = is_lost ? blank : *got;
  OfOutput& tally = outputs_[name];
  if (!suppresses_ && !wants_only_cosine_) tally.scores += reader_.match(name, ours, want);
  if (!is_numeric(want.type) || holds_classes(want.type)) return;
  if (const auto cosine = cosine_of(ours, want))
    tally.cosine = std::min(tally.cosine.value_or(1), *cosine);
  if (!wants_only_cosine_ && reader_.may_be_embedding(name)) tally.embeddings.add(ours, want);
}

void LikenessTally::add(const TensorMap& inputs, const TensorMap& got, const TensorMap& want,
                        int64_t batch, int64_t samples) {
  std::vector<TensorMap> theirs = split_samples(want, batch);
  std::vector<TensorMap> ours = split_samples(got, batch);
  ours.resize(theirs.size());
  const auto mask = inputs.find(mask_);
  const bool has_mask = mask != inputs.end() && is_numeric(mask->second.type) &&
                        mask->second.shape.size() == 2 && mask->second.shape[0] == batch;
  for (int64_t sample = 0; sample < std::min(samples, std::ssize(theirs)); ++sample) {
    TensorMap& own = ours[sample];
    if (has_mask) {
      const Tensor row = take(mask->second, 0, {&sample, 1});
      drop_padding(row, own);
      drop_padding(row, theirs[sample]);
    }
    for (const auto& [name, tensor] : theirs[sample])
      add_output(name, own.contains(name) ? &own.at(name) : nullptr, tensor);
    if (wants_only_cosine_) continue;
    const BoxMatch match = match_boxes(own, theirs[sample], suppresses_);
    boxes_ = {boxes_.wanted + match.wanted, boxes_.found + match.found};
  }
}

Likeness LikenessTally::result() const {
  Likeness worst{.boxes = mean_over(static_cast<double>(boxes_.found), boxes_.wanted)};
  for (const auto& [name, tally] : outputs_) {
    const ScoreMatch& scores = tally.scores;
    worst =
        worse_of(worst, {tally.cosine, mean_over(static_cast<double>(scores.kept), scores.places),
                         mean_over(scores.divergence, scores.distributions),
                         tally.embeddings.kept_neighbours()});
  }
  return worst;
}

}  // namespace infermeter
