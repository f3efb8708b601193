#include "result/classification.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/vectorised.hpp"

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

// Puts e^x in place of each x, which is at most 0, to 7 digits. The library's exp takes one at a
// time, and would be most of the time that scoring takes.
INFERMETER_VECTORISED void exponentiate(std::span<float> values) {
  constexpr float rounder = 0x1.8p23F;  // adding it leaves the nearest whole number in the low bits
  constexpr float ln2_high = 0x1.62e4p-1F;
  constexpr float ln2_low = 0x1.7f7d1cp-20F;
  for (float& value : values) {
    const float x = value < -80 ? -80 : value;
    const float rounded = x * 0x1.715476p0F + rounder;
    const float twos = rounded - rounder;
    const float r = x - twos * ln2_high - twos * ln2_low;
    const float r2 = r * r;
    const float series =
        1 +
        (r + r2 * (1.F / 2 + r * (1.F / 6) + r2 * (1.F / 24 + r * (1.F / 120) + r2 * (1.F / 720))));
    value = series * std::bit_cast<float>((std::bit_cast<uint32_t>(rounded) + 127) << 23U);
  }
}

struct RowFacts {
  double least;
  double most;
  double sum;
  int64_t nans = 0;
  int64_t ahead = 0;  // of the label
  int64_t best = 0;
};

// Among equal scores the lowest class comes first, as with an argmax. `gaps` gets each score less
// the greatest.
[[gnu::always_inline]] inline RowFacts look_at_row(const double* scores, int64_t width,
                                                   int64_t label, float* gaps) {
  const double own = scores[label];
  double least = own;
  double most = own;
  double sum = 0;
  int64_t nans = 0;
  int64_t ahead = 0;
#pragma omp simd reduction(min : least) reduction(max : most) \
    reduction(+ : sum, nans, ahead) if (width >= 32)
  for (int64_t at = 0; at < width; ++at) {
    const double score = scores[at];
    least = score < least ? score : least;
    most = score > most ? score : most;
    sum += score;
    nans += std::isnan(score) ? 1 : 0;
    ahead += static_cast<int64_t>(score > own) |
             (static_cast<int64_t>(score == own) & static_cast<int64_t>(at < label));
  }
  int64_t best = width;
  for (int64_t at = 0; at < width; ++at) {
    gaps[at] = static_cast<float>(scores[at] - most);
    best = std::min(best, scores[at] == most ? at : width);
  }
  return {least, most, sum, nans, ahead, best};
}

INFERMETER_VECTORISED void look_at_rows(const double* scores, int64_t width,
                                        std::span<const int64_t> labels, float* gaps,
                                        RowFacts* facts) {
  for (int64_t row = 0; row < std::ssize(labels); ++row)
    facts[row] = look_at_row(scores + row * width, width, labels[row], gaps + row * width);
}

INFERMETER_VECTORISED double sum_of(const float* values, int64_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum) if (count >= 32)
  for (int64_t at = 0; at < count; ++at) sum += static_cast<double>(values[at]);
  return sum;
}

}  // namespace

Scorer::Counts& Scorer::counts_of(int64_t place) {
  return place >= 0 && place < std::ssize(of_scored_) ? of_scored_[place] : of_others_[place];
}

int64_t Scorer::add_choice(int64_t chosen, int64_t label) {
  ++samples_;
  Counts& own = counts_of(label);
  ++own.samples;
  own.correct += static_cast<int64_t>(chosen == label);
  if (chosen != no_class) ++counts_of(chosen).predicted;
  return chosen;
}

void Scorer::note_range(double least, double most, double sum) {
  sees_logits_ = sees_logits_ || least < 0 || most > 1 + sum_tolerance;
  sees_probabilities_ = sees_probabilities_ && !sees_logits_ &&
                        std::abs(sum - 1) <= tolerance_for(std::ssize(of_scored_));
}

int64_t Scorer::add_lone_score(double score, int64_t label) {
  if (std::isnan(score)) {
    ++invalid_;
    return add_choice(no_class, label);
  }
  note_range(score, score, 1);
  if (takes_probabilities_) {
    loss_ -= std::log(std::max(label == 1 ? score : 1 - score, least_probability));
  } else {
    loss_ +=
        std::log1p(std::exp(-std::abs(score))) + std::max(score, 0.0) - (label == 1 ? score : 0);
  }
  return add_choice(score > (takes_probabilities_ ? 0.5 : 0) ? 1 : 0, label);
}

void Scorer::add_scores(std::span<const double> scores, std::span<const int64_t> labels,
                        std::span<int64_t> chosen) {
  const int64_t width = std::ssize(scores) / std::ssize(labels);
  of_scored_.resize(classes_for(width));
  if (width == 1) {
    for (size_t row = 0; row < labels.size(); ++row)
      chosen[row] = add_lone_score(scores[row], labels[row]);
    return;
  }
  powers_.resize(scores.size());
  std::vector<RowFacts> rows(labels.size());
  look_at_rows(scores.data(), width, labels, powers_.data(), rows.data());
  if (!takes_probabilities_) exponentiate(powers_);
  for (int64_t row = 0; row < std::ssize(labels); ++row) {
    const RowFacts& facts = rows[row];
    chosen[row] = add_choice(facts.nans > 0 ? no_class : facts.best, labels[row]);
    if (facts.nans > 0) {
      ++invalid_;
      continue;
    }
    note_range(facts.least, facts.most, facts.sum);
    in_top5_ += static_cast<int64_t>(facts.ahead < 5);
    const double own = scores[row * width + labels[row]];
    loss_ += takes_probabilities_
                 ? -std::log(std::max(own, least_probability))
                 : std::log(sum_of(&powers_[row * width], width)) + facts.most - own;
  }
}

Accuracy Scorer::result() const {
  Accuracy accuracy{.scores = takes_probabilities_ ? "probabilities" : "logits",
                    .samples = samples_};
  std::map<int64_t, Counts> by_class = of_others_;
  for (int64_t place = 0; place < std::ssize(of_scored_); ++place) {
    if (of_scored_[place].samples + of_scored_[place].predicted > 0)
      by_class[place] = of_scored_[place];
  }
  for (const auto& [label, counts] : by_class) {
    accuracy.classes.push_back({label, "", counts.samples, counts.predicted, counts.correct});
    accuracy.correct += counts.correct;
  }
  const auto count = static_cast<double>(samples_);
  if (of_scored_.empty()) accuracy.scores = "labels";
  if (of_scored_.size() > 5) accuracy.top5 = static_cast<double>(in_top5_) / count;
  if (!of_scored_.empty() && invalid_ == 0 && std::isfinite(loss_)) accuracy.loss = loss_ / count;
  return accuracy;
}

}  // namespace infermeter
