#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace infermeter {

struct ClassScore {
  int64_t label = 0;
  std::string name;       ///< where the data names its classes
  int64_t samples = 0;    ///< with this label
  int64_t predicted = 0;  ///< for which the model chose it
  int64_t correct = 0;

  /// Nothing where there is no sample to divide by.
  std::optional<double> precision() const { return share_of(predicted); }
  std::optional<double> recall() const { return share_of(samples); }

 private:
  std::optional<double> share_of(int64_t count) const {
    if (count == 0) return std::nullopt;
    return static_cast<double>(correct) / static_cast<double>(count);
  }
};

/// How a classifier did on a labelled data set.
struct Accuracy {
  std::string output;  ///< the one that was scored
  std::string scores;  ///< what it holds: `logits`, `probabilities` or `labels`
  int64_t samples = 0;
  int64_t correct = 0;
  std::optional<double> top5;
  std::optional<double> loss;       ///< the mean cross-entropy, in nats
  std::optional<double> agreement;  ///< the share of samples that get the reference's class
  std::vector<ClassScore> classes;  ///< those that occur, as a label or as a prediction

  double top1() const { return static_cast<double>(correct) / static_cast<double>(samples); }
};

}  // namespace infermeter
