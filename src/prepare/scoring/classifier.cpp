#include "prepare/scoring/classifier.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/lists.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "prepare/scoring/output_choice.hpp"

namespace infermeter {
namespace {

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

// What some outputs held on a few samples.
struct Sighting {
  std::vector<SeenOutput> outputs;
  std::vector<int64_t> labels;
  std::vector<std::string> shapes;  // in words

  void start(const TensorMap& tensors, const std::string& name, int64_t batch) {
    shapes.push_back(quote(name) + (tensors.contains(name)
                                        ? " is " + format_shape(tensors.at(name).shape)
                                        : " is no tensor"));
    const auto rows = rows_of_output(tensors, name, batch);
    if (!rows) return;
    SeenOutput& output = outputs.emplace_back(name, rows->type, rows->shape[1]);
    for (int64_t at = 0; !tensors.contains(name) && at < output.width; ++at)
      output.keys.push_back(text_at(tensors.at(name + "[0][0]"), at));
  }

  // An output whose lists change in length holds no classes.
  void add(const TensorMap& tensors, const std::vector<int64_t>& more, int64_t batch) {
    append(labels, more);
    for (SeenOutput& output : outputs) {
      const auto rows = rows_of_output(tensors, output.name, batch);
      for (int64_t row = 0; rows && rows->shape[1] == output.width && row < std::ssize(more); ++row)
        output.add(*rows, row);
    }
    std::erase_if(outputs,
                  [&](const SeenOutput& output) { return output.firsts.size() < labels.size(); });
  }
};

Sighting sight_outputs(Runtimes& runtimes, const SessionConfig& config, const DataCalls& calls,
                       const std::string& output) {
  const Feed feed = calls.feed();
  const std::vector<std::string> names = candidates(config, feed.state, output);
  Sighting sighting;
  run_feed(runtimes, config, feed, [&](int64_t call, const TensorMap& tensors) {
    for (size_t at = 0; call == 0 && at < names.size(); ++at)
      sighting.start(tensors, names[at], calls.batch());
    sighting.add(tensors, calls.data().labels(calls.indices(call)), calls.batch());
  });
  return sighting;
}

ModelClasses classes_of(const OutputChoice& choice, const Model& model) {
  ModelClasses classes{.count = choice.scores != nullptr ? classes_for(choice.scores->width)
                                                         : std::ssize(choice.classes),
                       .noted = ClassList(classes_in_metadata(model))};
  int64_t next = 0;
  if (!std::ranges::all_of(choice.classes,
                           [&](const std::string& name) { return name == std::to_string(next++); }))
    classes.own = ClassList(choice.classes);
  if (choice.answer != nullptr && choice.classes.empty() &&
      ClassList(choice.answer->firsts).has_words())
    classes.words = {choice.answer->firsts.begin(), choice.answer->firsts.end()};
  return classes;
}

// A map holds its keys in sorted order, and the graph lists them in the model's.
std::vector<int64_t> order_keys(OutputChoice& choice) {
  if (choice.scores == nullptr || choice.scores->keys.empty()) return {};
  const std::vector<std::string>& keys = choice.scores->keys;
  std::map<std::string, int64_t> columns;
  for (const std::string& key : keys) columns.emplace(key, std::ssize(columns));
  const auto holds_the_keys = [&](const std::vector<std::string>& names) {
    return names.size() == keys.size() &&
           std::ranges::all_of(names, [&](auto& name) { return columns.contains(name); });
  };
  choice.classes =
      holds_the_keys(choice.scores->origin.classes) ? choice.scores->origin.classes : keys;
  return map_list(choice.classes, [&](const std::string& name) { return columns.at(name); });
}

Confusion confusion_of(const OutputChoice& choice, const Classifier& classifier,
                       const std::vector<int64_t>& labels) {
  std::vector<int64_t> chosen;
  if (choice.answer != nullptr) {
    for (const std::string& first : choice.answer->firsts)
      chosen.push_back(classifier.classes.of_answer(first));
  } else {
    const std::vector<int64_t>& columns = classifier.columns;
    for (const int64_t pick : choice.scores->picks())
      chosen.push_back(columns.empty() ? pick : std::ranges::find(columns, pick) - columns.begin());
  }
  Confusion confusion;
  for (size_t at = 0; at < labels.size(); ++at) ++confusion[{labels[at], chosen[at]}];
  return confusion;
}

// Scores the model's own answer, and its scores too for as long as they give the same.
// Calls can be of one sample or of thousands, so their rows are scored in blocks of one size.
class ScoreKeeper {
 public:
  ScoreKeeper(const Classifier& classifier, const DataSet& data, const Chose& chose)
      : classifier_(classifier),
        data_(data),
        chose_(chose),
        by_scores_(classifier.gives_probabilities),
        block_rows_(
            std::max<int64_t>(scores_in_a_block / std::max<int64_t>(classifier.scores, 4), 1)),
        keeps_labels_(classifier.classes.keeps_labels()),
        can_doubt_(classifier.classes.can_doubt()) {}

  void add(const TensorMap& outputs, std::span<const int64_t> indices, int64_t batch) {
    const Tensor scores =
        has_scores() ? rows(outputs, classifier_.output, batch, classifier_.scores) : Tensor();
    const Tensor answers =
        has_answer() ? rows(outputs, classifier_.answer, batch, std::nullopt) : Tensor();
    for (int64_t first = 0; first < std::ssize(indices);) {
      const int64_t count =
          std::min(std::ssize(indices) - first, block_rows_ - std::ssize(indices_));
      indices_.insert(indices_.end(), indices.begin() + first, indices.begin() + first + count);
      if (has_scores()) append_scores(scores, first, count, scores_);
      for (int64_t row = first; has_answer() && row < first + count; ++row)
        answers_.push_back(classifier_.classes.of_answer(text_at(answers, row * answers.shape[1])));
      first += count;
      if (std::ssize(indices_) == block_rows_) score_block();
    }
  }

  Scored finish() {
    if (!indices_.empty()) score_block();
    const Scorer& scorer = is_overruled_ ? by_answer_ : by_scores_;
    Scored scored{
        scorer.result(), by_scores_.invalid_samples(), by_scores_.sees_logits(),
        is_overruled_ && classifier_.scores > 0 ? classifier_.output : classifier_.overruled,
        classifier_.classes.doubt(confusion_)};
    scored.accuracy.output = is_overruled_ ? classifier_.answer : classifier_.output;
    for (ClassScore& score : scored.accuracy.classes) classifier_.classes.describe(score);
    return scored;
  }

 private:
  static constexpr int64_t scores_in_a_block = 8192;

  bool has_scores() const { return classifier_.scores > 0; }
  bool has_answer() const { return !classifier_.answer.empty(); }

  void score_block() {
    const std::vector<int64_t> labels = data_.labels(indices_);
    const auto place_of = [&](int64_t label) { return classifier_.classes.of_label(label); };
    const std::vector<int64_t> places = keeps_labels_ ? labels : map_list(labels, place_of);
    std::vector<int64_t> chosen(labels.size());
    if (!classifier_.columns.empty()) put_in_order();
    if (has_scores()) by_scores_.add_scores(scores_, places, chosen);
    for (size_t row = 0; row < answers_.size(); ++row) {
      // A class that was chosen among NaNs is no answer.
      const int64_t answer = chosen[row] == no_class ? no_class : answers_[row];
      is_overruled_ = is_overruled_ || !has_scores() || answer != chosen[row];
      chosen[row] = by_answer_.add_choice(answer, places[row]);
    }
    for (size_t row = 0; can_doubt_ && row < labels.size(); ++row)
      ++confusion_[{labels[row], chosen[row]}];
    if (chose_) chose_(chosen);
    indices_.clear();
    scores_.clear();
    answers_.clear();
  }

  static Tensor rows(const TensorMap& outputs, const std::string& name, int64_t batch,
                     std::optional<int64_t> width) {
    auto found = rows_of_output(outputs, name, batch);
    if (found && found->shape[1] == width.value_or(found->shape[1])) return std::move(*found);
    throw RunError(fmt::format(
        "output {} does not hold one list of scores for each sample of the batch", quote(name)));
  }

  void put_in_order() {
    const std::vector<int64_t>& columns = classifier_.columns;
    const std::vector<double> given = scores_;
    for (size_t row = 0; row < given.size(); row += columns.size()) {
      for (size_t at = 0; at < columns.size(); ++at) scores_[row + at] = given[row + columns[at]];
    }
  }

  const Classifier& classifier_;
  const DataSet& data_;
  const Chose& chose_;
  Scorer by_scores_;
  Scorer by_answer_;
  int64_t block_rows_;
  bool keeps_labels_;
  bool can_doubt_;
  bool is_overruled_ = false;
  Confusion confusion_;
  // Of the block so far.
  std::vector<int64_t> indices_;
  std::vector<double> scores_;
  std::vector<int64_t> answers_;
};

}  // namespace

Classifier identify_classifier(Runtimes& runtimes, const SessionConfig& config, const Model& model,
                               const DataCalls& calls, const std::string& output) {
  const DataSet& data = calls.data();
  data.check_beyond_doubt();
  check_all_given(calls.plan(), data);
  Sighting sighting = sight_outputs(runtimes, config, calls, output);
  const GraphIndex graph(model.graph);
  for (SeenOutput& each : sighting.outputs) each.origin = trace_output(graph, each.name);
  auto choice = choose_outputs(sighting.outputs, data);
  if (!choice) {
    throw InputError(
        "accuracy needs an output with a class, or one list of class scores, for each sample, "
        "but " +
        shorten(join(sighting.shapes, ", "), 200));
  }
  Classifier classifier{.columns = order_keys(*choice),
                        .overruled = choice->overruled,
                        .rivals = choice->passed_over};
  if (choice->answer != nullptr) classifier.output = classifier.answer = choice->answer->name;
  if (choice->scores != nullptr) {
    classifier.output = choice->scores->name;
    classifier.scores = choice->scores->width;
    classifier.gives_probabilities = choice->scores->scorer.sees_probabilities();
  }
  classifier.classes = ClassMap(data, classes_of(*choice, model));
  const std::string doubt =
      classifier.classes.doubt(confusion_of(*choice, classifier, sighting.labels));
  if (!doubt.empty()) throw InputError(doubt);
  return classifier;
}

Classifier identify_classifier(Runtimes& runtimes, const SessionConfig& config,
                               const DataCalls& calls, const std::string& output) {
  return identify_classifier(runtimes, config, load_onnx(config.model_path).model, calls, output);
}

Scored score_calls(Runtimes& runtimes, const SessionConfig& config, const DataCalls& calls,
                   const Classifier& classifier, const Chose& chose) {
  std::vector<std::string> unread = config.outputs;
  std::erase(unread, classifier.output);
  std::erase(unread, classifier.answer);
  const Feed feed = calls.feed();
  const int64_t calls_between_reports = feed.calls / 500 + 1;
  const std::string activity = "scoring " + plural(calls.samples(), "sample");
  ProgressReport progress;
  ScoreKeeper keeper(classifier, calls.data(), chose);
  view_feed(runtimes, config, feed, unread, [&](int64_t call, const TensorMap& outputs) {
    keeper.add(outputs, calls.indices(call), calls.batch());
    if (call % calls_between_reports == 0) progress.say(activity, share_done(call, feed.calls));
  });
  return keeper.finish();
}

}  // namespace infermeter
