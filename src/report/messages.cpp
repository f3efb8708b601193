#include "report/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/screen.hpp"

namespace infermeter {
namespace {

constexpr size_t most_runs_on_screen = 5;
constexpr size_t most_lines_of_a_message = 6;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// What is left of a text without its figures, by which texts of no known kind are grouped.
std::string without_figures(std::string_view text) {
  std::string rest;
  for (const char c : text) {
    const bool is_in_figure = rest.ends_with('#') && c == '.';
    if (!is_digit(c) && !is_in_figure) {
      rest += c;
    } else if (!rest.ends_with('#')) {
      rest += '#';
    }
  }
  return rest;
}

std::string without_names(std::string_view text) {
  std::string rest;
  for (const std::string_view phrase : phrases_of(text)) {
    const size_t open = phrase.find('\'');
    rest.append(open <= 1 ? "'" : phrase).append(" ");
  }
  return rest;
}

// A word such as `±12%;`.
struct FigureWord {
  double value;
  std::string figure;
  std::string punctuation;
};

std::optional<FigureWord> read_figure_word(const std::string& word) {
  const std::string figure = word.substr(0, word.find_last_not_of(",;:") + 1);
  const auto value = parse_double(replace_all(replace_all(figure, "±", ""), "%", ""));
  if (!value || std::ranges::none_of(figure, is_digit)) return std::nullopt;
  return FigureWord{*value, figure, word.substr(figure.size())};
}

// One text for all, where they differ in nothing but a few figures.
std::optional<std::string> with_ranges(const std::vector<RowText>& wordings) {
  constexpr size_t most_ranges = 2;
  std::vector<std::string> words = split(wordings.front().text, " ");
  std::map<size_t, std::pair<FigureWord, FigureWord>> ranges;
  for (const RowText& wording : wordings) {
    const std::vector<std::string> own = split(wording.text, " ");
    if (own.size() != words.size()) return std::nullopt;
    for (size_t at = 0; at < words.size(); ++at) {
      if (own[at] == words[at]) continue;
      const auto first = read_figure_word(words[at]);
      const auto other = read_figure_word(own[at]);
      if (!first || !other) return std::nullopt;
      auto& [least, most] = ranges.try_emplace(at, *first, *first).first->second;
      if (other->value < least.value) least = *other;
      if (other->value > most.value) most = *other;
    }
  }
  if (ranges.size() > most_ranges) return std::nullopt;
  for (const auto& [at, range] : ranges)
    words[at] = range.first.figure + " to " + range.second.figure + range.second.punctuation;
  return join(words, " ");
}

double first_figure_in(const std::string& text) {
  for (const std::string_view phrase : phrases_of(text)) {
    if (const auto word = read_figure_word(std::string(phrase))) return std::abs(word->value);
  }
  return 0;
}

// A warning's first figure mostly says how bad it is, so the example has the greatest.
std::string by_example(const Message& message, bool is_known) {
  const auto figures = map_list(message.wordings, [&](const RowText& wording) {
    return is_known ? first_figure_in(wording.text) : 0;
  });
  const RowText& example = message.wordings[std::ranges::max_element(figures) - figures.begin()];
  if (example.rows == message.rows)
    return fmt::format("{} (and {} more like it)", example.text, message.wordings.size() - 1);
  return fmt::format("in row {}, for example, {}", example.rows.front() + 1, example.text);
}

std::string one_text(const Message& message, bool is_known) {
  if (message.wordings.size() == 1) return message.wordings.front().text;
  // In a text of no known kind, a figure may be the number of a column or of an error.
  const auto ranged = is_known ? with_ranges(message.wordings) : std::nullopt;
  return ranged ? *ranged : by_example(message, is_known);
}

// Takes texts in the order of their rows.
class Grouper {
 public:
  explicit Grouper(bool names_rows) : names_rows_(names_rows) {}

  void add(const std::string& text, std::optional<size_t> row, bool is_warning) {
    const auto [known, is_new] = places_.try_emplace({row.has_value(), text});
    auto& [index, wording] = known->second;
    if (is_new) {
      const WarningClass about = is_warning ? classify(text) : WarningClass{};
      // The names in a failure may be its cause, such as an operator's.
      const Key key{row.has_value(), about.kind,
                    about.kind ? "" : without_figures(is_warning ? without_names(text) : text)};
      index = indices_.try_emplace(key, groups_.size()).first->second;
      if (index == groups_.size()) groups_.push_back({about, {}});
      wording = groups_[index].message.wordings.size();
      groups_[index].message.wordings.push_back({text});
    }
    if (!row || !names_rows_) return;
    Message& message = groups_[index].message;
    for (auto* rows : {&message.rows, &message.wordings[wording].rows}) {
      if (rows->empty() || rows->back() != *row) rows->push_back(*row);
    }
  }

  Messages messages() && {
    std::ranges::stable_sort(groups_, {}, [](const Group& group) { return group.about.place; });
    Messages made;
    for (auto& [about, message] : groups_) {
      message.gravity = about.gravity;
      message.text = one_text(message, about.kind != nullptr);
      made.push_back(std::move(message));
    }
    return made;
  }

 private:
  struct Group {
    WarningClass about;
    Message message;
  };
  // Texts about rows are kept apart from those about the whole run.
  using Key = std::tuple<bool, const WarningKind*, std::string>;

  bool names_rows_;
  std::vector<Group> groups_;
  std::map<Key, size_t> indices_;
  std::map<std::pair<bool, std::string>, std::pair<size_t, size_t>> places_;  // group and wording
};

}  // namespace

std::string format_rows(std::span<const size_t> rows, size_t most_runs) {
  std::vector<std::string> runs;
  size_t first = 0;
  for (size_t last = 0; first < rows.size() && runs.size() < most_runs; first = ++last) {
    while (last + 1 < rows.size() && rows[last + 1] == rows[last] + 1) ++last;
    runs.push_back(first == last ? fmt::format("{}", rows[first] + 1)
                                 : fmt::format("{}-{}", rows[first] + 1, rows[last] + 1));
  }
  const std::string list = (rows.size() == 1 ? "row " : "rows ") + join(runs, ", ");
  return first < rows.size() ? fmt::format("{} and {} more", list, rows.size() - first) : list;
}

std::string RowText::lead(size_t most_runs) const {
  return rows.empty() ? "" : format_rows(rows, most_runs) + ": ";
}

Messages warnings_of(const Result& result, std::span<const size_t> rows) {
  Grouper grouper(result.records.size() > 1);
  const auto add = [&](const Warnings& warnings, std::optional<size_t> row) {
    for (const Warning& each : warnings) grouper.add(each.text, row, true);
  };
  add(result.warnings, std::nullopt);
  for (const size_t row : rows) add(result.records[row].warnings, row);
  return std::move(grouper).messages();
}

Messages failures_of(const Result& result, std::span<const size_t> rows) {
  Grouper grouper(result.records.size() > 1);
  for (const size_t row : rows) {
    const Record& record = result.records[row];
    if (record.status == Status::ok && record.resume_failure.empty()) continue;
    grouper.add(
        record.resume_failure.empty()
            ? fmt::format("{}: {}", name_of(record.status), record.reason)
            : "kept as it was saved, since measuring more ended as " + record.resume_failure,
        row, false);
  }
  return std::move(grouper).messages();
}

Messages take_notes(Messages& warnings) {
  const auto first = std::ranges::find(warnings, Gravity::routine, &Message::gravity);
  Messages notes(std::make_move_iterator(first), std::make_move_iterator(warnings.end()));
  warnings.erase(first, warnings.end());
  return notes;
}

std::vector<std::string> spell_out(const Messages& messages) {
  std::vector<std::string> texts;
  for (const Message& message : messages)
    append(texts, map_list(message.wordings, &RowText::whole));
  return texts;
}

std::vector<std::string> real_warnings(const Record& record) {
  std::vector<std::string> texts;
  for (const Warning& warning : record.warnings) {
    if (classify(warning.text).gravity != Gravity::routine) texts.push_back(warning.text);
  }
  return texts;
}

FittedMessages fit_messages(const Messages& messages, size_t lines, std::string_view lead,
                            std::string_view noun) {
  const auto lines_of = [&](const std::string& text) {
    return count_lines(wrap_whole(std::string(lead) + text));
  };
  const auto cut = [&](const Message& message, size_t most) {
    const std::string rows = message.lead(most_runs_on_screen);
    return rows + cut_to_lines(message.text, most, std::string(lead) + rows);
  };
  // Two lines hold a cause and a remedy. Each message gets those before any gets more.
  FittedMessages fitted;
  for (const Message& message : messages) {
    const size_t for_count = &message == &messages.back() ? 0 : 1;
    std::string text = cut(message, 2);
    if (fitted.lines + lines_of(text) + for_count > lines) break;
    fitted.lines += lines_of(text);
    fitted.texts.push_back(std::move(text));
  }
  fitted.shown = fitted.texts.size();
  if (const auto rest = static_cast<int64_t>(messages.size() - fitted.shown); rest > 0) {
    fitted.texts.push_back(fmt::format(
        "{} not fit here; -v shows {}",
        plural(rest, fmt::format("more {} does", noun), fmt::format("more {}s do", noun)),
        rest == 1 ? "it" : "them"));
    ++fitted.lines;
    fitted.is_whole = false;
  }
  for (size_t index = 0; index < fitted.shown; ++index) {
    const Message& message = messages[index];
    std::string& text = fitted.texts[index];
    fitted.lines -= lines_of(text);
    text = cut(message, std::min(most_lines_of_a_message, lines - fitted.lines));
    fitted.lines += lines_of(text);
    fitted.is_whole &= text.ends_with(printable(one_line(message.text)));
  }
  return fitted;
}

std::vector<std::string> warning_messages(const Warnings& warnings, size_t lines, bool verbose) {
  Messages messages = warnings_of({.warnings = warnings}, {});
  if (verbose) return spell_out(messages);
  take_notes(messages);
  return fit_messages(messages, lines, "warning: ", "warning").texts;
}

}  // namespace infermeter
