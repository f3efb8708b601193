#include "cli/screenful.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "report/messages.hpp"
#include "report/screen.hpp"

namespace infermeter {
namespace {

constexpr size_t lines_for_errors = 12;
constexpr size_t lines_for_warnings = 10;

size_t message_lines(const std::string& kind, const std::string& text) {
  return count_lines(wrap_whole(kind + ": " + text));
}

}  // namespace

std::string labelled(const std::string& label, const std::string& text, size_t indent) {
  // Wrapping would break the label at its spaces, so a word as long stands in for it.
  const size_t width = std::max(label.size() + 1, indent - 1);
  return wrap(std::string(width, '.') + " " + text, indent)
      .replace(0, width, fmt::format("{:<{}}", label, width));
}

Screenful::Screenful(bool is_verbose, size_t rows)
    : is_verbose_(is_verbose), lines_(is_verbose ? SIZE_MAX : screen_lines + rows) {}

std::string Screenful::paragraph(const std::string& text, size_t lines) const {
  return wrap_whole(is_verbose_ ? text : cut_to_lines(text, lines));
}

std::string Screenful::detail(const std::string& text, size_t lines) const {
  return paragraph(". " + text, lines).replace(0, 1, " ");
}

void Screenful::add_part(Part part) {
  if (std::exchange(has_gap_, false)) part.heading.insert(0, "\n");
  parts_.push_back(std::move(part));
}

void Screenful::add(const std::string& text, size_t lines) { add_part({paragraph(text, lines)}); }

void Screenful::add_list(const List& list) {
  if (list.count == 0) return;
  Part part{.heading = "", .count = list.count, .noun = list.noun, .head_start = list.head_start};
  const size_t made = is_verbose_ ? list.count : std::min({list.count, list.most, lines_});
  for (size_t i = 0; i < made; ++i) part.items.push_back(list.item(i));
  add_part(std::move(part));
}

void Screenful::add_paragraphs(const std::string& noun, const std::vector<std::string>& texts,
                               size_t lines, size_t head_start) {
  add_list({.noun = noun,
            .count = texts.size(),
            .item = [&](size_t i) { return paragraph(texts[i], lines); },
            .head_start = head_start});
}

void Screenful::add_table(const std::string& noun, Grid grid) {
  const size_t count = grid.front().cells.size();
  if (count == 0) return;
  for (Column& column : grid) column.cells.resize(std::min(count, lines_));
  std::vector<std::string> lines = grid_lines(is_verbose_ ? grid : fit_grid(grid));
  for (std::string& line : lines) line += '\n';
  add_part({lines.front(), {lines.begin() + 1, lines.end()}, count, noun});
}

void Screenful::add_errors(const std::vector<std::string>& errors) {
  size_t used = 0;
  for (size_t i = 0; i < errors.size(); ++i) {
    used += message_lines("error", errors[i]);
    if (!is_verbose_ && i > 0 && used > lines_for_errors) {
      messages_.emplace_back(
          "error",
          plural(std::ssize(errors) - static_cast<int64_t>(i), "more error") + "; -v shows all");
      return;
    }
    messages_.emplace_back("error", errors[i]);
  }
}

void Screenful::add_warnings(const Warnings& warnings) {
  for (std::string& text : warning_messages(warnings, lines_for_warnings, is_verbose_))
    messages_.emplace_back("warning", std::move(text));
}

// The list that has had the fewest lines gets its next item, so short lists stay whole.
std::vector<size_t> Screenful::share_lines() const {
  size_t used = 0;
  for (const auto& [kind, text] : messages_) used += message_lines(kind, text);
  std::vector<size_t> shown(parts_.size());
  std::vector<int64_t> had(parts_.size());
  std::vector<size_t> open;
  for (size_t i = 0; i < parts_.size(); ++i) {
    // Until a list is whole, it needs a line to say so.
    used += count_lines(parts_[i].heading) + (parts_[i].count > 0 ? 1 : 0);
    had[i] = -static_cast<int64_t>(parts_[i].head_start);
    if (!parts_[i].items.empty()) open.push_back(i);
  }
  while (!open.empty()) {
    const size_t i = std::ranges::min(open, {}, [&](size_t each) { return had[each]; });
    const size_t lines = count_lines(parts_[i].items[shown[i]]);
    const size_t with_it = used + lines - (shown[i] + 1 == parts_[i].count ? 1 : 0);
    if (with_it <= lines_) {
      used = with_it;
      had[i] += static_cast<int64_t>(lines);
      ++shown[i];
    }
    if (with_it > lines_ || shown[i] == parts_[i].items.size()) std::erase(open, i);
  }
  return shown;
}

std::string Screenful::text() const {
  const std::vector<size_t> shown = share_lines();
  std::string text;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const Part& part = parts_[i];
    text += part.heading;
    for (size_t item = 0; item < shown[i]; ++item) text += part.items[item];
    if (shown[i] == part.count) continue;
    const auto rest = static_cast<int64_t>(part.count - shown[i]);
    text += fmt::format("... {}; -v shows all\n",
                        plural(rest, (shown[i] > 0 ? "more " : "") + part.noun));
  }
  return text;
}

void Screenful::finish(const JsonOutput& output, const std::string& json) const {
  const auto say_messages = [&] {
    for (const auto& [kind, text] : messages_) print_message(kind, text);
  };
  try {
    output.finish(text(), json);
  } catch (const RunError&) {
    say_messages();
    throw;
  }
  say_messages();
}

}  // namespace infermeter
