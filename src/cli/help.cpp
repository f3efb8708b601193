#include "cli/help.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/screenful.hpp"

namespace infermeter {
namespace {

constexpr size_t usual_examples = 3;

std::string help_opening(const std::string& summary, const std::vector<std::string>& examples,
                         bool is_verbose) {
  std::string text = wrap(summary + ".") + "\nExamples:\n";
  for (Text example : examples | std::views::take(is_verbose ? examples.size() : usual_examples))
    text += "  infermeter " + example + "\n";
  return text;
}

std::string flag_label(const Flag& flag) {
  if (flag.is_operand()) return "  " + flag.name;
  return "  " + replace_all(flag.name, ",", ", ") + (flag.value.empty() ? "" : " " + flag.value);
}

// One long label must not push all of the explanations to the right.
size_t help_indent(const std::vector<Flag>& flags) {
  constexpr size_t widest = 29;
  size_t indent = 0;
  for (const Flag& flag : flags) {
    if (const size_t width = flag_label(flag).size() + 2; width <= widest)
      indent = std::max(indent, width);
  }
  return indent;
}

std::string explain_flags(const std::vector<Flag>& flags, size_t indent) {
  std::string text;
  for (const Flag& flag : flags) text += labelled(flag_label(flag), flag.help, indent);
  return text;
}

std::string usage_line(const Command& command, const std::vector<Flag>& flags) {
  std::string line = "\nUsage: infermeter " + command.name;
  for (const Flag& flag : flags) {
    if (flag.is_operand()) line += " " + flag.name;
  }
  if (!std::ranges::all_of(flags, &Flag::is_operand)) line += " [FLAGS]";
  return line + "\n";
}

std::string name_other_flags(const Command& command, const std::vector<Flag>& explained) {
  constexpr size_t indent = 14;
  std::string text;
  for (const FlagGroup& group : command.groups) {
    std::vector<std::string> names;
    for (const Flag& flag : group.flags) {
      if (!has(explained, flag.name, &Flag::name)) names.push_back(flag.long_name());
    }
    if (names.empty()) continue;
    const std::string title = group.title.substr(0, group.title.find(" ("));
    text += labelled("  " + title + ":", join(names, " "), indent);
  }
  if (text.empty()) return text;
  return fmt::format("\nMore flags, which `infermeter {} --help -v` explains:\n{}", command.name,
                     text);
}

// Insertions, deletions, replacements, and swaps of neighbours.
size_t count_slips(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> slips(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::iota(slips[0].begin(), slips[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    slips[i][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      slips[i][j] = std::min({slips[i - 1][j] + 1, slips[i][j - 1] + 1,
                              slips[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        slips[i][j] = std::min(slips[i][j], slips[i - 2][j - 2] + 1);
    }
  }
  return slips.back().back();
}

std::string bare_name(std::string_view name) {
  return lower(name.substr(std::min(name.find_first_not_of('-'), name.size())));
}

}  // namespace

std::string write_program_help(const std::vector<Command>& commands) {
  constexpr size_t indent = 14;
  std::string text = help_opening(
      "infermeter measures how fast a neural network runs on real runtimes, and what the speed "
      "costs",
      {"bench model.onnx --backend all", "compare old.onnx new.onnx", "tune model.onnx -o tuned"},
      false);
  std::string purpose;
  for (const Command& command : commands) {
    if (command.purpose != purpose) text += "\n" + command.purpose + ":\n";
    purpose = command.purpose;
    text += labelled("  " + command.name, command.summary, indent);
  }
  return text +
         "\n`infermeter COMMAND --help` shows a command's flags, and `infermeter --version` the "
         "version.\nWith -v, a command also prints what its short output leaves out.\n"
         "Exit status: 0 success, 1 a limit or a check failed, 2 bad input, 3 a case failed or is "
         "undecided.\n";
}

std::string write_command_help(const Command& command, bool is_verbose) {
  const std::vector<Flag> flags = command.flags();
  const std::string text =
      help_opening(command.summary, command.examples, is_verbose) + usage_line(command, flags);
  std::vector<Flag> shown;
  std::ranges::copy_if(flags, std::back_inserter(shown), &Flag::is_operand);
  if (is_verbose) {
    const size_t indent = help_indent(flags);
    std::string groups = explain_flags(shown, indent);
    for (FlagGroup group : command.groups) {
      std::erase_if(group.flags, std::mem_fn(&Flag::is_operand));
      if (!group.flags.empty())
        groups += "\n" + group.title + ":\n" + explain_flags(group.flags, indent);
    }
    return text + groups + "\n" + labelled("  -h, --help", "Print the help", indent);
  }
  if (command.main_flags.empty()) {
    const bool has_more = command.examples.size() > usual_examples;
    return text + explain_flags(flags, help_indent(flags)) +
           (has_more ? "\n`infermeter " + command.name + " --help -v` has more examples.\n" : "");
  }
  for (Text name : split(command.main_flags, " ")) {
    const auto flag = std::ranges::find(flags, name, &Flag::long_name);
    if (flag == flags.end()) throw std::logic_error(command.name + " has no flag " + name);
    shown.push_back(*flag);
  }
  return text + explain_flags(shown, help_indent(shown)) + name_other_flags(command, shown);
}

std::string suggest(std::string_view typed, const std::vector<std::string>& names) {
  constexpr size_t longest_name = 40;
  constexpr size_t shortest_part = 3;
  const std::string word = bare_name(typed.substr(0, longest_name));
  std::string best;
  size_t least = SIZE_MAX;
  for (const std::string& name : names) {
    const std::string known = bare_name(name);
    const size_t slips = count_slips(word, known);
    // A part of a name, as in --prec or --batch-size, ranks after any slip of the fingers.
    const bool is_slip = slips <= std::max(word.size(), known.size()) / 3;
    const bool is_part = std::min(word.size(), known.size()) >= shortest_part &&
                         (contains(word, known) || contains(known, word));
    const size_t cost = is_slip ? slips : slips + longest_name;
    if (!(is_slip || is_part) || cost >= least) continue;
    least = cost;
    best = name;
  }
  return best.empty() ? "" : "; did you mean " + best + "?";
}

}  // namespace infermeter
