#include "prepare/scoring/classifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/classification.hpp"

namespace infermeter {
namespace {

// How many numbers each sample has, if the output is one list for each.
std::optional<int64_t> list_length(const Tensor& tensor, int64_t batch) {
  Shape sizes = tensor.shape;
  std::erase(sizes, 1);
  if (batch > 1 && (sizes.empty() || sizes.front() != batch)) return std::nullopt;
  if (batch > 1) sizes.erase(sizes.begin());
  if (sizes.size() > 1 || tensor.size() == 0 || !is_numeric(tensor.type)) return std::nullopt;
  return element_count(sizes);
}

Classifier choose_output(const TensorMap& outputs, std::vector<std::string> names, int64_t batch) {
  std::optional<Classifier> of_scores;
  std::optional<Classifier> of_labels;
  for (const std::string& name : names) {
    const auto length =
        outputs.contains(name) ? list_length(outputs.at(name), batch) : std::nullopt;
    if (!length) continue;
    // A list of integers is as likely to be the top classes, unless it is all that there is.
    if (is_floating(outputs.at(name).type) || (length > 1 && names.size() == 1)) {
      if (of_scores) of_scores->rivals.push_back(name);
      if (!of_scores) of_scores = {name, *length};
    } else if (length == 1 && !of_labels) {
      of_labels = {name};
    }
  }
  if (of_scores) return *of_scores;
  if (of_labels) return *of_labels;
  for (std::string& name : names) {
    name = quote(name) + (outputs.contains(name) ? " is " + format_shape(outputs.at(name).shape)
                                                 : " is no tensor");
  }
  throw InputError("accuracy needs an output with one list of class scores for each sample, but " +
                   shorten(join(names, ", "), 200));
}

std::vector<std::string> candidates(const SessionConfig& config, const StateLinks& state,
                                    const std::string& output) {
  std::vector<std::string> names = config.outputs;
  if (output.empty()) {
    for (const std::string& carried : std::views::values(state)) std::erase(names, carried);
    return names.empty() ? config.outputs : names;
  }
  if (has(names, output)) return {output};
  throw InputError(fmt::format("--scores names {}, which is no output; the outputs are {}",
                               quote(output), quote_list(names, 20)));
}

std::vector<double> scores_of(const Tensor& tensor, int64_t place, int64_t count) {
  std::vector<double> scores(count);
  for (int64_t i = 0; i < count; ++i) scores[i] = value_at(tensor, place * count + i);
  return scores;
}

}  // namespace

Classifier identify_classifier(Runtimes& runtimes, const SessionConfig& config,
                               const DataCalls& calls, const std::string& output) {
  const Feed feed = calls.feed();
  const std::vector<std::string> names = candidates(config, feed.state, output);
  Classifier classifier;
  Scorer scorer;
  run_feed(runtimes, config, feed, [&](int64_t call, const TensorMap& outputs) {
    if (call == 0) classifier = choose_output(outputs, names, calls.batch());
    for (int64_t place = 0; classifier.scores > 0 && place < calls.batch(); ++place) {
      scorer.add_scores(scores_of(outputs.at(classifier.output), place, classifier.scores), 0);
    }
  });
  classifier.gives_probabilities = scorer.sees_probabilities();
  if (classifier.scores > 0) calls.data().check_labels(classes_for(classifier.scores));
  return classifier;
}

Scored score_calls(Runtimes& runtimes, const SessionConfig& config, const DataCalls& calls,
                   const Classifier& classifier, const std::function<void(int64_t)>& chose) {
  Scorer scorer;
  scorer.expect_probabilities(classifier.gives_probabilities);
  run_feed(runtimes, config, calls.feed(), [&](int64_t call, const TensorMap& outputs) {
    const auto found = outputs.find(classifier.output);
    if (found == outputs.end() ||
        list_length(found->second, calls.batch()) != std::max<int64_t>(classifier.scores, 1)) {
      throw RunError(
          fmt::format("output {} does not hold one list of scores for each sample of the batch",
                      quote(classifier.output)));
    }
    const std::vector<int64_t> labels = calls.data().labels(calls.indices(call));
    for (int64_t place = 0; place < std::ssize(labels); ++place) {
      const int64_t chosen =
          classifier.scores == 0
              ? scorer.add_choice(int_at(found->second, place), labels[place])
              : scorer.add_scores(scores_of(found->second, place, classifier.scores),
                                  labels[place]);
      if (chose) chose(chosen);
    }
  });
  Scored scored{scorer.result(classifier.gives_probabilities), scorer.invalid_samples(),
                scorer.sees_logits()};
  scored.accuracy.output = classifier.output;
  const std::vector<std::string>& names = calls.data().class_names();
  for (ClassScore& score : scored.accuracy.classes) {
    if (score.label < std::ssize(names)) score.name = names[score.label];
  }
  return scored;
}

}  // namespace infermeter
