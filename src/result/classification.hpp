#pragma once

#include <map>
#include <span>
#include <vector>

#include "base/tensor.hpp"
#include "result/accuracy.hpp"

namespace infermeter {

/// How many classes an output with this many numbers for each sample tells apart. One number is the
/// score of class 1 against class 0.
inline int64_t classes_for(int64_t scores) { return scores == 1 ? 2 : scores; }

/// What a model is taken to choose when a score is NaN. A class of its own may be -1.
inline constexpr int64_t no_class = INT64_MIN;

/// Adds up a classifier's results, in memory that grows with the classes only.
class Scorer {
 public:
  /// Whether the scores are probabilities decides the loss, and where a lone score's threshold
  /// lies.
  explicit Scorer(bool takes_probabilities = false) : takes_probabilities_(takes_probabilities) {}

  /// `scores` has a row for each label, which must be one of their classes. `chosen` gets the class
  /// that the model chose for each, or `no_class`.
  void add_scores(std::span<const double> scores, std::span<const int64_t> labels,
                  std::span<int64_t> chosen);
  /// Returns `chosen`.
  int64_t add_choice(int64_t chosen, int64_t label);

  /// Whether every sample's scores so far lay from 0 to 1 and summed to 1.
  bool sees_probabilities() const { return sees_probabilities_; }
  /// Whether any lay outside 0 to 1, which no rounding of a probability does.
  bool sees_logits() const { return sees_logits_; }
  int64_t invalid_samples() const { return invalid_; }
  /// `agreement`, `output` and the classes' names are the caller's to fill in.
  Accuracy result() const;

 private:
  struct Counts {
    int64_t samples = 0;
    int64_t predicted = 0;
    int64_t correct = 0;
  };

  Counts& counts_of(int64_t place);
  int64_t add_lone_score(double score, int64_t label);
  void note_range(double least, double most, double sum);

  bool takes_probabilities_;
  int64_t samples_ = 0;
  int64_t invalid_ = 0;
  int64_t in_top5_ = 0;
  double loss_ = 0;
  bool sees_probabilities_ = true;
  bool sees_logits_ = false;
  std::vector<Counts> of_scored_;  // by class; empty when the model gives no scores
  std::map<int64_t, Counts> of_others_;
  std::vector<float> powers_;
};

}  // namespace infermeter
