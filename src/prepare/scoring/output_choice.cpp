#include "prepare/scoring/output_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/values.hpp"

namespace infermeter {
namespace {

using Outputs = std::vector<const SeenOutput*>;

// By a whole word of its name, or the start of one where a star follows.
bool is_called(const SeenOutput& output, std::string_view words) {
  const std::string name = " " + join(split(lower(output.name), "_-./:0123456789"), " ") + " ";
  return std::ranges::any_of(split(words, " "), [&](const std::string& word) {
    return contains(name,
                    " " + (word.ends_with('*') ? word.substr(0, word.size() - 1) : word + " "));
  });
}

bool is_aside(const SeenOutput& output) {
  return output.origin.kind != OutputOrigin::Kind::classifier &&
         is_called(output,
                   "aux* embed* feat* hidden latent* pool* state states attention* attn box boxes "
                   "confiden* sure certain* uncertain* abstain* valid count counts num");
}

bool is_side(const SeenOutput* output) { return is_aside(*output); }

bool is_called_class(const SeenOutput& output) {
  return is_called(output, "label* class* pred*") && !is_aside(output);
}

bool is_text(const SeenOutput& output) { return output.type == ElementType::string; }

bool is_answer(const SeenOutput& output, size_t classes) {
  const auto is_whole = [](const std::string& first) { return parse_int(first).has_value(); };
  if (is_aside(output) || !output.keys.empty() ||
      (!is_text(output) && !std::ranges::all_of(output.firsts, is_whole)))
    return false;
  // A list of whole numbers can be the top classes, the best first.
  if (output.origin.kind >= OutputOrigin::Kind::choice)
    return output.width == 1 || !is_floating(output.type);
  return output.width == 1 &&
         (is_text(output) || (is_called_class(output) && !is_floating(output.type)) ||
          (output.origin.kind == OutputOrigin::Kind::comparison && classes <= 2));
}

bool can_be_scores(const SeenOutput& output, bool is_alone) {
  if (output.origin.is_ranked) return false;
  return is_floating(output.type) ||
         (!is_text(output) && output.width > 1 && (is_alone || traits(output.type).bits <= 16));
}

// Leaves those that pass, if any does.
void prefer(Outputs& outputs, const auto& passes) {
  const auto fails = [&](const SeenOutput* output) { return !passes(*output); };
  if (!std::ranges::all_of(outputs, fails)) std::erase_if(outputs, fails);
}

// Whether each value on one side always goes with the same value on the other.
bool correspond(const auto& these, const auto& those) {
  std::set<std::pair<std::decay_t<decltype(these[0])>, std::decay_t<decltype(those[0])>>> pairs;
  for (size_t at = 0; at < these.size(); ++at) pairs.emplace(these[at], those[at]);
  return pairs.size() == std::set(these.begin(), these.end()).size() &&
         pairs.size() == std::set(those.begin(), those.end()).size();
}

[[noreturn]] void ask_for_output(const SeenOutput& one, const SeenOutput& other) {
  throw InputError(
      fmt::format("the outputs {} and {} could both hold the classes, and they differ; pass "
                  "--scores with the one to score",
                  quote(one.name), quote(other.name)));
}

const SeenOutput& only_answer(Outputs answers, const DataSet& data) {
  prefer(answers,
         [&](const SeenOutput& output) { return is_text(output) != data.class_names().empty(); });
  prefer(answers, is_called_class);
  for (const SeenOutput* other : answers) {
    const bool is_same = is_text(*other) ? correspond(other->firsts, answers.front()->firsts)
                                         : other->firsts == answers.front()->firsts;
    if (!is_same) ask_for_output(*answers.front(), *other);
  }
  return *answers.front();
}

Outputs likeliest_scores(Outputs scores, int64_t classes) {
  prefer(scores, [&](const SeenOutput& output) { return classes_for(output.width) >= classes; });
  prefer(scores, [](const SeenOutput& output) { return !is_aside(output); });
  prefer(scores, [&](const SeenOutput& output) { return classes_for(output.width) == classes; });
  return scores;
}

// The classes of the columns of some scores, as far as the model shows them.
std::vector<std::string> column_classes(const SeenOutput& scores,
                                        const std::vector<std::string>& otherwise) {
  if (!scores.keys.empty()) return scores.keys;
  const auto& classes = scores.origin.are_declared ? scores.origin.classes : otherwise;
  return std::ssize(classes) == classes_for(scores.width) ? classes : std::vector<std::string>();
}

std::vector<std::string> picked_classes(const SeenOutput& scores,
                                        const std::vector<std::string>& classes) {
  return map_list(scores.picks(), [&](int64_t pick) {
    return classes.empty() ? std::to_string(pick) : classes[pick];
  });
}

// By Cohen's kappa, since two unrelated flags agree on half of the samples or more.
bool agree_beyond_chance(const std::vector<std::string>& these,
                         const std::vector<std::string>& those) {
  const auto count = static_cast<double>(these.size());
  std::map<std::string, double> shares;
  for (const std::string& each : these) shares[each] += 1 / count;
  double agreeing = 0;
  double by_chance = 0;
  for (size_t at = 0; at < these.size(); ++at) {
    agreeing += these[at] == those[at] ? 1 / count : 0;
    by_chance += shares[those[at]] / count;
  }
  return agreeing - by_chance >= 0.6 * (1 - by_chance);
}

// Whether the answer is the same scores, cut at a threshold of the model's own.
bool is_cut_from(const SeenOutput& answer, const SeenOutput& scores) {
  std::map<std::string, std::vector<double>> sides;
  for (size_t at = 0; at < scores.margins.size(); ++at)
    sides[key_of(answer.firsts[at])].push_back(scores.margins[at]);
  return sides.size() == 2 && sides.contains("0") && sides.contains("1") &&
         std::ranges::max(sides["0"]) < std::ranges::min(sides["1"]);
}

// A threshold on the greater of two scores says how sure the model is, and not of what.
bool tells_sureness(const SeenOutput& answer, const Outputs& scores) {
  return answer.origin.kind == OutputOrigin::Kind::comparison && answer.origin.tests_greatest &&
         !is_called_class(answer) && std::ranges::any_of(scores, [](const SeenOutput* each) {
           return each->width == 2 && !is_aside(*each);
         });
}

OutputChoice choose_beside(const SeenOutput& answer, const Outputs& scores) {
  OutputChoice choice{.answer = &answer};
  const std::set table(answer.origin.classes.begin(), answer.origin.classes.end());
  if (table.size() == answer.origin.classes.size() &&
      std::ranges::all_of(answer.firsts,
                          [&](const std::string& first) { return table.contains(first); }))
    choice.classes = answer.origin.classes;
  bool is_borne_out = std::ranges::all_of(scores, is_side) || is_called_class(answer) ||
                      answer.origin.kind == OutputOrigin::Kind::classifier;
  for (const SeenOutput* each : scores) {
    const std::vector<std::string> classes = column_classes(*each, choice.classes);
    const std::vector<std::string> picked = picked_classes(*each, classes);
    if (picked == answer.firsts && classes.empty() == choice.classes.empty())
      return {.answer = &answer, .scores = each, .classes = choice.classes};
    // The nearest class wins, so those are no scores to go by.
    if (each->name == answer.origin.least_of) return choice;
    const bool is_renamed = correspond(answer.firsts, each->picks());
    is_borne_out = is_borne_out || is_renamed || is_cut_from(answer, *each) ||
                   agree_beyond_chance(answer.firsts, picked);
    if (!is_aside(*each) && choice.overruled.empty() && (!is_text(answer) || !classes.empty()))
      choice.overruled = each->name;
  }
  if (!is_borne_out) ask_for_output(answer, **std::ranges::find_if_not(scores, is_side));
  return choice;
}

}  // namespace

std::optional<Tensor> rows_of_output(const TensorMap& outputs, const std::string& name,
                                     int64_t batch) {
  if (!outputs.contains(name)) {
    std::vector<Tensor> maps;
    for (int64_t place = 0; place < batch; ++place) {
      const auto values = outputs.find(fmt::format("{}[{}][1]", name, place));
      if (values == outputs.end()) return std::nullopt;
      maps.emplace_back(values->second).shape = {1, values->second.size()};
    }
    return concatenate(maps, 0);
  }
  Tensor rows = outputs.at(name);
  Shape sizes = rows.shape;
  std::erase(sizes, 1);
  if (batch > 1 && (sizes.empty() || sizes.front() != batch)) return std::nullopt;
  if (batch > 1) sizes.erase(sizes.begin());
  if (sizes.size() > 1 || rows.size() == 0 || traits(rows.type).kind == ElementKind::other)
    return std::nullopt;
  rows.shape = {batch, element_count(sizes)};
  return rows;
}

void append_scores(const Tensor& rows, int64_t first, int64_t count, std::vector<double>& scores) {
  const int64_t width = rows.shape[1];
  scores.resize(scores.size() + count * width);
  load_values(rows.type, rows.bytes.data() + first * width * traits(rows.type).bits / 8,
              std::span(scores).last(count * width));
}

void SeenOutput::add(const Tensor& rows, int64_t row) {
  firsts.push_back(text_at(rows, row * width));
  if (type == ElementType::string) return;
  std::vector<double> scores;
  append_scores(rows, row, 1, scores);
  const int64_t any_label = 0;
  int64_t chosen = 0;
  scorer.add_scores(scores, {&any_label, 1}, {&chosen, 1});
  greatest.push_back(std::max<int64_t>(chosen, 0));
  if (width <= 2) margins.push_back(scores.back() - (width == 2 ? scores.front() : 0));
}

std::vector<int64_t> SeenOutput::picks() const {
  if (width > 1 || !scorer.sees_probabilities()) return greatest;
  return map_list(firsts, [](const std::string& first) -> int64_t {
    return parse_double(first) > 0.5 ? 1 : 0;
  });
}

std::optional<OutputChoice> choose_outputs(const std::vector<SeenOutput>& outputs,
                                           const DataSet& data) {
  const std::set<int64_t>& labels = data.distinct_labels();
  Outputs answers;
  Outputs scores;
  Outputs rest;
  for (const SeenOutput& output : outputs) {
    if (is_answer(output, labels.size())) {
      answers.push_back(&output);
    } else if (can_be_scores(output, outputs.size() == 1)) {
      scores.push_back(&output);
    } else if (output.width == 1 && !is_floating(output.type)) {
      rest.push_back(&output);
    }
  }
  std::erase_if(answers, [&](const SeenOutput* each) { return tells_sureness(*each, scores); });
  if (answers.empty() && std::ranges::all_of(scores, is_side) &&
      (scores.empty() || !std::ranges::all_of(rest, is_side)))
    answers = rest;
  if (!answers.empty()) return choose_beside(only_answer(answers, data), scores);
  if (scores.empty()) return std::nullopt;
  const int64_t named = std::max(data.listed_classes().size(), std::ssize(data.class_names()));
  const Outputs likeliest = likeliest_scores(scores, named > 0 ? named : *labels.rbegin() + 1);
  OutputChoice choice{.scores = likeliest.front(),
                      .classes = column_classes(*likeliest.front(), {})};
  for (const SeenOutput* other : scores) {
    if (other->picks() == choice.scores->picks()) continue;
    if (has(likeliest, other) && other->keys == choice.scores->keys)
      ask_for_output(*choice.scores, *other);
    choice.passed_over.push_back(other->name);
  }
  return choice;
}

}  // namespace infermeter
