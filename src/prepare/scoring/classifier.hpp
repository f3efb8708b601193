#pragma once

#include <functional>
#include <string>

#include "prepare/scoring/feeds.hpp"
#include "result/accuracy.hpp"

namespace infermeter {

/// Which of a model's outputs holds its classes, and in what form.
struct Classifier {
  std::string output;
  int64_t scores = 0;  ///< for each sample; 0 when the output is the class itself
  bool gives_probabilities = false;
  std::vector<std::string> rivals{};  ///< other outputs that could be the classes
};

/// Finds out on some samples, and checks all the labels against the classes. `output` is the user's
/// choice, or empty. Throws InputError and CaseFailure.
Classifier identify_classifier(Runtimes& runtimes, const SessionConfig& config,
                               const DataCalls& calls, const std::string& output);

struct Scored {
  Accuracy accuracy;
  int64_t invalid_samples = 0;  ///< whose scores hold NaN; they count as wrong
  bool saw_logits = false;      ///< whether a score lay outside 0 to 1
};

/// Runs the calls, telling `chose` each sample's class in their order. Throws RunError.
Scored score_calls(Runtimes& runtimes, const SessionConfig& config, const DataCalls& calls,
                   const Classifier& classifier, const std::function<void(int64_t)>& chose = {});

}  // namespace infermeter
