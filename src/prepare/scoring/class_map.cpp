#include "prepare/scoring/class_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/classification.hpp"

namespace infermeter {
namespace {

using LabelPlaces = std::map<int64_t, int64_t>;

constexpr std::string_view pass_classes =
    "pass --classes FILE, with a line for each of the model's classes in its order, spelled as in "
    "the labels";

std::string label_text(const DataSet& data, int64_t label) {
  return data.class_names().empty() ? std::to_string(label) : data.class_names()[label];
}

[[noreturn]] void refuse_unknown(const DataSet& data, const ClassList& list, std::string_view whose,
                                 std::string_view remedy) {
  const std::set<int64_t>& labels = data.distinct_labels();
  const auto is_known = [&](int64_t label) {
    return list.find(label_text(data, label)).has_value();
  };
  throw InputError(fmt::format("the label {} is not exactly one of {}, which are {}; {}",
                               quote(label_text(data, *std::ranges::find_if_not(labels, is_known))),
                               whose, quote_list(list.names()), remedy));
}

// For a model that answers in words, and whose graph has no list of them.
ClassList list_for_words(const DataSet& data, const std::set<std::string>& words) {
  ClassList list =
      data.listed_classes().empty() ? ClassList(data.class_names()) : data.listed_classes();
  if (std::ranges::any_of(words,
                          [&](const std::string& word) { return list.find(word).has_value(); }))
    return list;
  throw InputError(
      fmt::format("the model answers {}, which no label is; spell the labels so, or name their "
                  "numbers in --classes FILE",
                  quote_list({words.begin(), words.end()})));
}

// The place of each name, if they were sorted with their numbers by value.
std::vector<int64_t> places_by_number(const std::vector<std::string>& names) {
  std::multimap<NumberedName, size_t> sorted;
  for (size_t at = 0; at < names.size(); ++at) sorted.emplace(NumberedName(names[at]), at);
  std::vector<int64_t> places(names.size());
  int64_t next = 0;
  for (const auto& entry : sorted) places[entry.second] = next++;
  return places;
}

// Each label goes to the class that it got most, of those that are still free.
LabelPlaces likeliest_places(const Confusion& confusion) {
  std::multimap<int64_t, std::pair<int64_t, int64_t>, std::greater<>> by_count;
  for (const auto& [pair, count] : confusion) by_count.emplace(count, pair);
  LabelPlaces places;
  std::set<int64_t> taken = {no_class};
  for (const auto& [count, pair] : by_count) {
    if (!places.contains(pair.first) && taken.insert(pair.second).second) places.insert(pair);
  }
  return places;
}

// The share of the samples that are right under `rival`, if that is too much more for chance.
// Places that were fitted to the answers gain a sample for each label by that alone.
std::optional<double> decisive_share(const Confusion& confusion, const LabelPlaces& places,
                                     const LabelPlaces& rival, bool is_fitted) {
  double samples = 0;
  double kept = 0;
  double gained = 0;
  double lost = 0;
  double gainers = 0;
  for (const auto& [pair, whole_count] : confusion) {
    const auto [label, chosen] = pair;
    const auto count = static_cast<double>(whole_count);
    const bool is_right = chosen == places.at(label);
    const bool would_be = chosen == entry_or(rival, label, places.at(label));
    samples += count;
    if (is_right) (would_be ? kept : lost) += count;
    if (is_right || !would_be) continue;
    gained += count;
    ++gainers;
  }
  const bool is_significant =
      gained - lost - (is_fitted ? gainers : 0) > 3 * std::sqrt(gained + lost);
  const bool is_stark = kept + gained >= 0.9 * samples && kept + lost <= 0.5 * samples;
  if (gainers < 2 || gained <= 2 * lost || !(is_significant || is_stark)) return std::nullopt;
  return (kept + gained) / samples;
}

}  // namespace

ClassMap::ClassMap(const DataSet& data, const ModelClasses& model)
    : own_(model.words.empty() ? model.own : list_for_words(data, model.words)) {
  const ClassList& listed = data.listed_classes();
  if (!listed.empty() && model.count > 0 && listed.size() != model.count) {
    throw InputError(
        fmt::format("--classes names {}, but the model has {}; give each a line, a background too, "
                    "and no header",
                    plural(listed.size(), "class", "classes"), model.count));
  }
  for (const int64_t label : data.distinct_labels()) places_[label] = label;
  names_ = own_.has_words() ? own_.names() : listed.names();
  if (find_by_name(data, model)) return;
  data.class_names().empty() ? take_numbers(data, model.count) : take_sorted(data, model.count);
  // The numbers stand for lines of the file, which may hold the model's own names in another order.
  const auto is_own = [&](const std::string& name) { return own_.find(name).has_value(); };
  if (!own_.has_words()) return;
  assumes_order_ = listed.empty();
  if (listed.empty() || !std::ranges::all_of(listed.names(), is_own)) return;
  data.check_labels(listed.size());
  for (auto& [label, place] : places_) place = *own_.find(listed.names()[label]);
}

bool ClassMap::look_up(const DataSet& data, const ClassList& list) {
  Places places;
  for (const int64_t label : std::views::keys(places_)) {
    const auto place = list.find(label_text(data, label));
    if (!place) return false;
    places[label] = *place;
  }
  places_ = std::move(places);
  return true;
}

bool ClassMap::find_by_name(const DataSet& data, const ModelClasses& model) {
  const ClassList& listed = data.listed_classes();
  const bool has_names = !data.class_names().empty();
  if ((own_.has_words() && look_up(data, own_)) || look_up(data, listed)) return true;
  const auto is_listed = [&](const std::string& folder) { return listed.find(folder).has_value(); };
  if (!listed.empty() && (has_names || std::ranges::any_of(data.class_folders(), is_listed)))
    refuse_unknown(data, listed, "the classes in --classes", "correct either");
  if (look_up(data, own_)) return true;
  // Names can stand for numbers, and numbers for names, but neither for others of its own kind.
  if (!own_.empty() && own_.has_words() == has_names && listed.empty())
    refuse_unknown(data, own_, "the model's classes",
                   fmt::format("correct the labels, or {}", pass_classes));
  if (!has_names || model.noted.size() != model.count || !look_up(data, model.noted)) return false;
  names_ = model.noted.names();
  assumes_order_ = true;
  return true;
}

void ClassMap::take_sorted(const DataSet& data, int64_t count) {
  names_ = data.class_names();
  data.check_labels(std::ssize(names_));
  if (count > 0 && std::ssize(names_) != count) {
    throw InputError(
        fmt::format("the data names {} and the model has {}, so their sorted order does not show "
                    "which is which; {}",
                    plural(std::ssize(names_), "class", "classes"), count, pass_classes));
  }
  is_sorted_ = assumes_order_ = true;
  Places& by_number =
      rivals_.emplace_back("the numbers in the classes' names gave their order").places;
  for (const int64_t place : places_by_number(names_))
    by_number.emplace(std::ssize(by_number), place);
}

void ClassMap::take_numbers(const DataSet& data, int64_t count) {
  const std::vector<std::string>& folders = data.class_folders();
  const std::vector<int64_t> ranks = places_by_number(folders);
  Places as_text;
  Places by_rank;
  for (size_t at = 0; at < folders.size(); ++at) {
    as_text[*parse_int(folders[at])] = static_cast<int64_t>(at);
    by_rank[*parse_int(folders[at])] = ranks[at];
  }
  const int64_t least = places_.begin()->first;
  const int64_t most = places_.rbegin()->first;
  // As with the folders 1 to 5, for five classes.
  if (count > 0 && std::ssize(as_text) == count && most >= count && as_text == by_rank) {
    places_ = as_text;
    if (names_.empty()) names_ = folders;
    return;
  }
  if (count > 0) data.check_labels(count);
  rivals_ = {{"the folders were sorted as text, as torchvision sorts them", as_text},
             {"the folders were counted from 0", by_rank}};
  const auto add_shift = [&](const char* reading, int64_t by) {
    Places& shifted = rivals_.emplace_back(reading).places;
    for (const int64_t label : std::views::keys(places_)) shifted[label] = label + by;
  };
  if (count == 0 || most + 1 < count)
    add_shift("its first class were a background, which the labels do not count", 1);
  if (least > 0) add_shift("the labels counted from 1", -1);
}

bool ClassMap::keeps_labels() const {
  return std::ranges::all_of(places_, [](const auto& each) { return each.first == each.second; });
}

bool ClassMap::can_doubt() const {
  const auto differs = [&](const Rival& rival) {
    return !rival.places.empty() && rival.places != places_;
  };
  return assumes_order_ || (own_.empty() && !names_.empty()) ||
         std::ranges::any_of(rivals_, differs);
}

int64_t ClassMap::of_answer(const std::string& answer) const {
  if (own_.empty()) return parse_int(key_of(answer)).value_or(no_class);
  const auto [entry, is_new] = answers_.try_emplace(answer);
  if (is_new) entry->second = own_.find(answer).value_or(own_.size() + std::ssize(answers_));
  return entry->second;
}

void ClassMap::describe(ClassScore& score) const {
  if (score.label < 0) return;
  if (score.label < std::ssize(names_)) score.name = names_[score.label];
  if (score.label < own_.size() && !own_.has_words())
    score.label = *parse_int(key_of(own_.names()[score.label]));
}

std::string ClassMap::doubt(const Confusion& confusion) const {
  const auto message = [](double share, std::string_view reading) {
    return fmt::format(
        "the model's answers do not follow the labels, but {:.0f}% would be right if {}; {}",
        100 * share, reading, pass_classes);
  };
  for (const auto& [reading, places] : rivals_) {
    if (const auto share = decisive_share(confusion, places_, places, false))
      return message(*share, reading);
  }
  for (const auto& [label, chosen] : std::views::keys(confusion)) {
    if (!own_.empty() || names_.empty() || chosen < std::ssize(names_)) continue;
    return fmt::format("the model answers {}, but only {} named; {}", chosen,
                       plural(std::ssize(names_), "class is", "classes are"), pass_classes);
  }
  const auto share = assumes_order_
                         ? decisive_share(confusion, places_, likeliest_places(confusion), true)
                         : std::nullopt;
  return share ? message(*share, "its classes were in another order") : "";
}

}  // namespace infermeter
