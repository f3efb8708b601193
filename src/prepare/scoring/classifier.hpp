#pragma once

#include <functional>
#include <string>

#include "prepare/scoring/class_map.hpp"
#include "prepare/scoring/feeds.hpp"
#include "result/accuracy.hpp"

namespace infermeter {

/// Which of a model's outputs hold its classes, and in what form.
struct Classifier {
  std::string output;  ///< of the scores, or else the same as `answer`
  int64_t scores = 0;  ///< for each sample; 0 when there is only the class itself
  bool gives_probabilities = false;
  std::string answer{};            ///< the output that is the class itself, if there is one
  std::vector<int64_t> columns{};  ///< of the classes' scores, where a map has reordered them
  ClassMap classes{};
  std::string overruled{};            ///< scores that do not give the answer
  std::vector<std::string> rivals{};  ///< other outputs that could be the classes
};

/// Finds out on some samples, and gives every label its class. `output` is the user's choice, or
/// empty. Throws CaseFailure, and InputError wherever a score would rest on a guess.
Classifier identify_classifier(Runtimes& runtimes, const SessionConfig& config, const Model& model,
                               const DataCalls& calls, const std::string& output);
/// The same for a configuration of an ONNX file, which is then the model.
Classifier identify_classifier(Runtimes& runtimes, const SessionConfig& config,
                               const DataCalls& calls, const std::string& output);

struct Scored {
  Accuracy accuracy;
  int64_t invalid_samples = 0;  ///< whose scores hold NaN; they count as wrong
  bool saw_logits = false;      ///< whether a score lay outside 0 to 1
  std::string overruled{};      ///< scores that did not give the answer
  std::string doubt{};          ///< why the labels seem to be numbered otherwise than the classes
};

using Chose = std::function<void(std::span<const int64_t>)>;

/// Runs the calls, telling `chose` the samples' classes in their order. Throws RunError.
Scored score_calls(Runtimes& runtimes, const SessionConfig& config, const DataCalls& calls,
                   const Classifier& classifier, const Chose& chose = {});

}  // namespace infermeter
