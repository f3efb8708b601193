#include "result/classification.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace infermeter {
namespace {

// Allows for a softmax that was computed in 16 bits.
constexpr double sum_tolerance = 0.02;
// A softmax that underflowed to 0 would make the mean loss infinite.
constexpr double least_probability = 1e-38;

// One in 8 bits loses every class below half a step.
double tolerance_for(int64_t classes) {
  return std::min(sum_tolerance + static_cast<double>(classes) / 512, 0.5);
}

double cross_entropy(std::span<const double> logits, int64_t label) {
  const double most = std::ranges::max(logits);
  double sum = 0;
  for (const double logit : logits) sum += std::exp(logit - most);
  return std::log(sum) + most - logits[label];
}

}  // namespace

int64_t Scorer::add_choice(int64_t chosen, int64_t label) {
  ++samples_;
  ++by_class_[label].samples;
  if (chosen != no_class) ++by_class_[chosen].predicted;
  if (chosen == label) ++by_class_[label].correct;
  return chosen;
}

int64_t Scorer::add_scores(std::span<const double> scores, int64_t label) {
  classes_ = classes_for(std::ssize(scores));
  if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) {
    ++invalid_;
    return add_choice(no_class, label);
  }
  const auto [least, most] = std::ranges::minmax(scores);
  const bool is_lone = scores.size() == 1;
  const double sum = is_lone ? 1 : std::accumulate(scores.begin(), scores.end(), 0.0);
  sees_logits_ = sees_logits_ || least < 0 || most > 1 + sum_tolerance;
  sees_probabilities_ =
      sees_probabilities_ && !sees_logits_ && std::abs(sum - 1) <= tolerance_for(classes_);
  if (is_lone) {
    logit_loss_ += cross_entropy(std::array{0.0, most}, label);
    probability_loss_ -= std::log(std::max(label == 1 ? most : 1 - most, least_probability));
    return add_choice(most > threshold_ ? 1 : 0, label);
  }
  logit_loss_ += cross_entropy(scores, label);
  probability_loss_ -= std::log(std::max(scores[label], least_probability));
  // Among equal scores the lowest class comes first, as with an argmax.
  int64_t ahead = 0;
  for (int64_t i = 0; i < classes_; ++i) {
    ahead += scores[i] > scores[label] || (scores[i] == scores[label] && i < label) ? 1 : 0;
  }
  in_top5_ += ahead < 5 ? 1 : 0;
  return add_choice(std::ranges::max_element(scores) - scores.begin(), label);
}

Accuracy Scorer::result(bool as_probabilities) const {
  Accuracy accuracy{.scores = as_probabilities ? "probabilities" : "logits", .samples = samples_};
  for (const auto& [label, score] : by_class_) {
    accuracy.classes.emplace_back(score).label = label;
    accuracy.correct += score.correct;
  }
  const auto count = static_cast<double>(samples_);
  const double loss = (as_probabilities ? probability_loss_ : logit_loss_) / count;
  if (classes_ == 0) accuracy.scores = "labels";
  if (classes_ > 5) accuracy.top5 = static_cast<double>(in_top5_) / count;
  if (classes_ > 0 && invalid_ == 0 && std::isfinite(loss)) accuracy.loss = loss;
  return accuracy;
}

}  // namespace infermeter
