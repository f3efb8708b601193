#include "report/printout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/answer.hpp"
#include "report/formats.hpp"
#include "report/highlights.hpp"
#include "report/kernels.hpp"
#include "report/predictions.hpp"
#include "report/rows.hpp"
#include "report/screen.hpp"
#include "report/short_table.hpp"
#include "report/wording.hpp"

namespace infermeter {
namespace {

// One line is for a message that came before, such as `waiting:`.
constexpr size_t usable_lines = screen_lines - closing_lines - 1;
constexpr size_t most_answer_lines = 12;
constexpr size_t most_sentence_lines = 4;
constexpr size_t most_inputs_named = 3;
constexpr size_t footer_lines = 2;
// Of a table that is no line for each row asked for, without its titles.
constexpr size_t most_table_lines = 12;
constexpr size_t least_table_lines = 6;
constexpr size_t most_rows_of_a_search = 8;

std::string within_lines(std::string_view text, size_t lines) {
  return text.empty() ? "" : wrap_whole(cut_to_lines(text, lines));
}

std::string as_lines(const std::vector<std::string>& lines) {
  return lines.empty() ? "" : join(lines, "\n") + "\n";
}

struct Complaints {
  FittedMessages failures;
  FittedMessages warnings;

  size_t lines() const { return failures.lines + warnings.lines; }
  bool is_whole() const { return failures.is_whole && warnings.is_whole; }
};

// Each has half of the room, and what the other does not need. Warnings that decide what the
// answer means have more, as a failed row can still give its reason in the table.
Complaints share_room(const Messages& failures, const Messages& warnings, size_t lines,
                      std::string_view failure_lead) {
  // A failure and a count of the rest, unless that leaves too little for the same of the warnings.
  const size_t least_for_failures = lines < 6 ? 1 : 3;
  const auto fit_warnings = [](const Messages& some, size_t room) {
    return fit_messages(some, room, "warning: ", "warning");
  };
  const auto decisive =
      static_cast<size_t>(std::ranges::count(warnings, Gravity::decisive, &Message::gravity));
  const size_t due =
      std::min(std::max(lines / 2, 2 * decisive + 1), lines - std::min(lines, least_for_failures));
  Complaints made;
  made.failures =
      fit_messages(failures, lines - fit_warnings(warnings, due).lines, failure_lead, "failure");
  made.warnings = fit_warnings(warnings, lines - made.failures.lines);
  return made;
}

// Hands out the lines of one screen, from the top.
class ScreenWriter {
 public:
  explicit ScreenWriter(size_t rows_asked) : left_(usable_lines + rows_asked - footer_lines) {}

  void answer(const std::vector<std::string>& sentences) {
    std::string text;
    for (const std::string& sentence : sentences) {
      const size_t room = std::min(most_sentence_lines, most_answer_lines - count_lines(text));
      const std::string kept = room == 0 ? "" : within_lines(sentence, room);
      is_cut_ |= kept != wrap_whole(sentence);
      text += kept;
    }
    add(text + "\n");
  }

  void add(const std::string& text) {
    text_ += text;
    left_ -= std::min(left_, count_lines(text));
  }

  // Fits the messages into what the table leaves them, and returns the lines that the table has.
  size_t complain(const Messages& failures, Messages warnings, size_t least_for_table) {
    constexpr size_t blank_lines = 2;
    if (!take_notes(warnings).empty()) mention("routine notes");
    complaints_ = share_room(failures, warnings, left_ - least_for_table - blank_lines, "");
    is_cut_ |= !complaints_.is_whole();
    return left_ - complaints_.lines() - blank_lines;
  }
  size_t failures_shown() const { return complaints_.failures.shown; }

  void mention(std::string left_out) { left_out_.push_back(std::move(left_out)); }
  void leave_out(size_t count, std::string_view noun) {
    if (count > 0) mention(plural(static_cast<int64_t>(count), noun));
  }

  Printout finish(std::string_view usual) && {
    if (!text_.ends_with("\n\n")) add("\n");
    for (const std::string& failure : complaints_.failures.texts) add(wrap_whole(failure));
    if (!complaints_.failures.texts.empty()) add("\n");
    if (is_cut_) left_out_.emplace_back("each message in full");
    left_out_.insert(left_out_.begin(), std::string(usual));
    add(within_lines("Add -v for " + and_list(left_out_) + ".", footer_lines));
    return {.text = std::move(text_), .warnings = std::move(complaints_.warnings.texts)};
  }

 private:
  size_t left_;
  std::string text_;
  Complaints complaints_;
  std::vector<std::string> left_out_;
  bool is_cut_ = false;
};

// The pick, the unchanged model, those that the finding names, and then the first, which are best.
std::vector<size_t> chief_rows(const Result& result, std::span<const size_t> rows, size_t most) {
  std::set<size_t> chosen;
  const auto choose = [&](std::optional<size_t> row) {
    if (row && chosen.size() < most && std::ranges::binary_search(rows, *row)) chosen.insert(*row);
  };
  if (const auto& tuning = result.tuning) {
    choose(tuning->pick);
    choose(tuning->baseline);
    const std::vector<std::string> words = split(tuning->finding, " ");
    for (size_t at = 1; at < words.size(); ++at) {
      const auto number = parse_int(words[at]);
      if (number && words[at - 1] == "row") choose(*number - 1);
    }
  }
  for (const size_t row : rows) {
    if (result.records[row].summary) choose(row);
  }
  if (chosen.empty()) std::ranges::for_each(rows, choose);
  return {chosen.begin(), chosen.end()};
}

// Of a row that lost a search, only a warning that its figures mislead can change the answer.
Messages chief_warnings(const Result& result, std::span<const size_t> rows) {
  if (!result.tuning) return warnings_of(result, rows);
  std::set<size_t> deciding;
  for (const auto& row : {result.tuning->pick, result.tuning->baseline}) {
    if (row) deciding.insert(*row);
  }
  const auto is_decisive = [](const Message& each) { return each.gravity == Gravity::decisive; };
  Messages lesser = warnings_of(result, std::vector(deciding.begin(), deciding.end()));
  std::erase_if(lesser, is_decisive);
  for (const size_t row : rows) {
    if (!is_ruled_out(result.records[row])) deciding.insert(row);
  }
  Messages chief = warnings_of(result, std::vector(deciding.begin(), deciding.end()));
  std::erase_if(chief, std::not_fn(is_decisive));
  append(chief, std::move(lesser));
  return chief;
}

// `inputs x 1x3x224x224 and mask 1x8`, where that is so for all rows but for their batch.
std::string shared_inputs(const Result& result, std::span<const size_t> rows) {
  const bool has_one_batch = std::ranges::all_of(rows, [&](size_t row) {
    return result.records[row].point.batch == result.records[rows.front()].point.batch;
  });
  std::set<std::string> texts;
  for (const size_t row : rows) {
    const std::span inputs = result.records[row].inputs;
    if (inputs.empty()) continue;
    const auto describe = [&](const InputRecord& input) {
      return quote(shorten(printable(input.name), 24)) + " " +
             describe_sizes(input, has_one_batch ? "" : "B");
    };
    auto named = map_list(inputs.first(std::min(inputs.size(), most_inputs_named)), describe);
    if (named.size() < inputs.size())
      named.push_back(fmt::format("{} more", inputs.size() - named.size()));
    texts.insert((inputs.size() == 1 ? "input " : "inputs ") + and_list(named));
  }
  return texts.size() == 1 ? *texts.begin() : "";
}

std::string where_it_ran(const Result& result, const Labels& labels, std::span<const size_t> rows) {
  if (result.has_predictions()) return describe_targets(result, rows);
  std::vector<std::string> facts;
  const bool has_one_machine = !labels.settings().front().is_worth_saying;
  if (has_one_machine && !was_made_by(result, "predict"))
    facts = {describe_environment(result.environment)};
  std::set<std::string> more;
  for (const size_t row : rows) {
    const auto& ran = result.records[row].effective;
    if (ran && !ran->gpu.empty())
      more.insert(fmt::format("{} with host transfers {}", ran->gpu, ran->transfers));
    if (ran && ran->caches == "cold") more.insert("cold caches");
  }
  facts.insert(facts.end(), more.begin(), more.end());
  return join(facts, ", ");
}

std::string heading_of(const Result& result, const Labels& labels, std::span<const size_t> rows,
                       const ShortTable& table) {
  std::vector<std::string> shared = table.shared;
  if (std::string inputs = shared_inputs(result, rows); !inputs.empty())
    shared.push_back(std::move(inputs));
  return within_lines(join(shared, ", "), 2) + within_lines(where_it_ran(result, labels, rows), 2) +
         "\n";
}

std::vector<size_t> rows_not_explained(const Messages& failures, size_t shown) {
  std::vector<size_t> rows;
  for (const Message& failure : std::span(failures).subspan(shown)) append(rows, failure.rows);
  return rows;
}

Printout short_search(const Result& result, const Labels& labels, ScreenWriter screen) {
  const std::vector<size_t> all = started_rows(result);
  const std::vector<size_t> rows = chief_rows(result, all, most_rows_of_a_search);
  const ShortTable table = short_table(result, labels, rows);
  screen.add(heading_of(result, labels, rows, table));
  Messages warnings = chief_warnings(result, rows);
  const size_t warnings_shown = warnings.size();
  screen.leave_out(all.size() - rows.size(), "more row");
  screen.complain(failures_of(result, all), std::move(warnings), table.lines.size());
  if (warnings_of(result, all).size() > warnings_shown)
    screen.mention("the warnings of the rows that lost");
  screen.add(as_lines(table.lines));
  return std::move(screen).finish("more figures");
}

}  // namespace

Printout short_printout(const Result& result) {
  const std::vector<size_t> rows = started_rows(result);
  if (rows.empty()) return messages_printout(result, false);
  const Labels labels(result.records);
  ScreenWriter screen(is_search(result) ? 0 : rows.size());
  screen.answer(answer_of(result, labels));
  if (is_search(result)) return short_search(result, labels, std::move(screen));

  ShortTable table = short_table(result, labels, rows);
  screen.add(heading_of(result, labels, rows, table));
  const Messages failures = failures_of(result, rows);
  const bool shows_kernels = short_kernel_table(result, 1).has_value();
  const size_t room = screen.complain(failures, warnings_of(result, rows),
                                      1 + (shows_kernels ? least_table_lines : rows.size()));
  if (shows_kernels) {
    const KernelTable kernels = *short_kernel_table(result, std::min(room - 1, most_table_lines));
    screen.add(as_lines(grid_lines(fit_grid(kernels.grid))));
    screen.leave_out(kernels.left_out, "more " + kernels.line_noun);
    return std::move(screen).finish("the other tables");
  }
  if (const auto failed = rows_not_explained(failures, screen.failures_shown()); !failed.empty())
    table = short_table(result, labels, rows, failed);
  // A lone row that failed has nothing to put in a table.
  if (result.records.size() > 1 || result.records.front().status == Status::ok)
    screen.add(as_lines(table.lines));
  const bool has_kernels = std::ranges::any_of(result.records, is_profiled);
  return std::move(screen).finish(has_kernels ? "each row's kernels" : "more figures");
}

Printout short_printout(const Merged& merged) {
  constexpr size_t most_findings = 4;
  const std::vector<Highlight> highlights = highlights_of(merged, Labels(merged));
  std::vector<std::string> findings;
  for (const Highlight& each :
       std::span(highlights).first(std::min(highlights.size(), most_findings))) {
    findings.push_back(each.scope.empty()
                           ? each.headline + "."
                           : fmt::format("{} ({}).", each.headline, shorten(each.scope, 60)));
  }
  ScreenWriter screen(0);
  screen.answer(findings);
  const std::vector<size_t> rows = started_rows(merged.all);
  const size_t room = screen.complain(failures_of(merged.all, rows), warnings_of(merged.all, rows),
                                      1 + std::min(merged.sources.size(), least_table_lines));
  Grid grid = {{"rows"}, {"file", true}, {"date", true}, {"command", true}};
  const size_t shown = std::min({merged.sources.size(), room - 1, most_table_lines});
  for (const Source& source : std::span(merged.sources).first(shown)) {
    const size_t first = source.first_row + 1;
    add_line(grid, {source.rows == 1 ? std::to_string(first)
                                     : fmt::format("{}-{}", first, source.first_row + source.rows),
                    source.name, source.environment.date.substr(0, 10),
                    replace_all(source.command, "infermeter ", "")});
  }
  screen.add(as_lines(grid_lines(fit_grid(grid))));
  screen.leave_out(merged.sources.size() - shown, "more file");
  return std::move(screen).finish("each file's rows");
}

Printout full_printout(const Result& result) {
  Printout printout = messages_printout(result, true);
  printout.errors.clear();
  printout.text = write_terminal(result);
  return printout;
}

Printout messages_printout(const Result& result, bool is_verbose) {
  const std::vector<size_t> rows = started_rows(result);
  const Messages failures = failures_of(result, rows);
  Messages warnings = is_verbose ? warnings_of(result, rows) : chief_warnings(result, rows);
  const Messages notes = take_notes(warnings);
  if (is_verbose) return {"", spell_out(failures), spell_out(warnings), spell_out(notes)};
  const size_t rows_asked = is_search(result) ? 0 : rows.size();
  Complaints fitted = share_room(failures, warnings, usable_lines + rows_asked, "error: ");
  return {"", std::move(fitted.failures.texts), std::move(fitted.warnings.texts)};
}

}  // namespace infermeter
