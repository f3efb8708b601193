#pragma once

#include <map>
#include <span>

#include "base/tensor.hpp"
#include "result/accuracy.hpp"

namespace infermeter {

/// How many classes an output with this many numbers for each sample tells apart. One number is the
/// score of class 1 against class 0.
inline int64_t classes_for(int64_t scores) { return scores == 1 ? 2 : scores; }

/// What a model is taken to choose when a score is NaN. A class of its own may be -1.
inline constexpr int64_t no_class = INT64_MIN;

/// Adds up a classifier's results sample by sample, in memory that grows with the classes only.
class Scorer {
 public:
  /// Each returns the class that the model chose, or `no_class`. With scores, the label must be
  /// one of their classes.
  int64_t add_scores(std::span<const double> scores, int64_t label);
  int64_t add_choice(int64_t chosen, int64_t label);

  /// Whether every sample's scores so far lay from 0 to 1 and summed to 1.
  bool sees_probabilities() const { return sees_probabilities_; }
  /// Whether any lay outside 0 to 1, which no rounding of a probability does.
  bool sees_logits() const { return sees_logits_; }
  int64_t invalid_samples() const { return invalid_; }
  /// `agreement`, `output` and the classes' names are the caller's to fill in.
  Accuracy result(bool as_probabilities) const;

  /// Whether a lone score is a probability decides where its threshold lies, so say it first.
  void expect_probabilities(bool expected) { threshold_ = expected ? 0.5 : 0; }

 private:
  int64_t samples_ = 0;
  int64_t invalid_ = 0;
  int64_t in_top5_ = 0;
  int64_t classes_ = 0;  // 0 when the model gives no scores
  double logit_loss_ = 0;
  double probability_loss_ = 0;
  double threshold_ = 0;
  bool sees_probabilities_ = true;
  bool sees_logits_ = false;
  std::map<int64_t, ClassScore> by_class_;
};

}  // namespace infermeter
