#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/help.hpp"
#include "commands/output_paths.hpp"

namespace infermeter {
namespace {

void check_repeats(const Flag& flag, const std::vector<std::string>& values) {
  if (flag.repeat == Repeat::adds || flag.is_operand()) return;
  std::map<std::string, std::string> given;
  for (const std::string& value : values) {
    const size_t end = flag.repeat == Repeat::per_name  ? value.rfind('=')
                       : flag.repeat == Repeat::per_key ? value.find('=')
                                                        : 0;
    const std::string& first = given.emplace(value.substr(0, end), value).first->second;
    if (first == value) continue;
    throw InputError(fmt::format("{} is given twice, as {} and {}; keep one", flag.long_name(),
                                 quote(first), quote(value)));
  }
}

bool looks_like_flag(const std::string& word) {
  return word.size() > 1 && word[0] == '-' &&
         (word[1] == '-' || std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

std::vector<std::string> flag_names(const Command& command) {
  std::vector<std::string> names = {"--help", "-v", "--verbose"};
  for (const Flag& flag : command.flags()) {
    if (!flag.is_operand()) append(names, split(flag.name, ","));
  }
  return names;
}

// `-oFILE` is a flag with its value, but `-output` is a slip that would write a file called utput.
void check_known(const std::vector<Command>& commands, const Command& command, Text name) {
  const std::vector<std::string> names = flag_names(command);
  if (has(names, name) || (has(names, name.substr(0, 2)) && !has(names, "-" + name))) return;
  std::vector<std::string> owners;
  for (const Command& other : commands) {
    if (has(flag_names(other), name)) owners.push_back(other.name);
  }
  const std::string suggestion = suggest(name, names);
  throw InputError(fmt::format(
      "{} has no flag {}{}{}", command.name, quote(name),
      owners.empty() ? "" : ", which belongs to " + join(owners, ", "),
      suggestion.empty() ? "; see `infermeter " + command.name + " --help`" : suggestion));
}

// The parser would give a flag that lacks its value the next word, whatever that is, and would take
// the sign in `-o=FILE` for a part of the name.
void settle_values(const std::vector<Command>& commands, const Command& command,
                   std::vector<std::string>& words) {
  std::map<std::string, Flag> flags;
  for (const Flag& flag : command.flags()) {
    if (flag.value.empty() || flag.is_operand()) continue;
    for (const std::string& name : split(flag.name, ",")) flags[name] = flag;
  }
  for (size_t at = 0; at < words.size() && words[at] != "--"; ++at) {
    const std::string name = words[at].substr(0, words[at].find('='));
    if (!flags.contains(name)) {
      if (looks_like_flag(name)) check_known(commands, command, name);
      continue;
    }
    const Flag& flag = flags.at(name);
    const std::string lack = fmt::format("{0} needs a value, as in {0} {1}", name, flag.value);
    if (words[at] == name + "=") throw InputError(lack);
    if (words[at] != name) {
      words[at].replace(0, name.size(), flag.long_name());
      continue;
    }
    ++at;
    if (at == words.size() || words[at].empty()) throw InputError(lack);
    if (looks_like_flag(words[at])) {
      throw InputError(fmt::format(
          "{}, but {} follows it; if that is the value, join them with =", lack, quote(words[at])));
    }
    if (flag.long_name() == "--output" && at + 1 < words.size())
      check_not_from_pattern(words[at], words[at + 1]);
  }
}

void add_flag(CLI::App& app, const Flag& flag) {
  if (flag.value.empty()) {
    app.add_flag_callback(flag.name, [&] { flag.take(""); });
    return;
  }
  const auto take_all = [&](const CLI::results_t& values) {
    check_repeats(flag, values);
    for (Text value : values) {
      try {
        flag.take(value);
      } catch (const BadValue& remedy) {
        throw InputError(
            fmt::format("{} {} is not valid; {}", flag.long_name(), quote(value), remedy.what()));
      }
    }
    return true;
  };
  CLI::Option* option = app.add_option(flag.name, take_all, "")->take_all();
  if (flag.is_operand()) option->required()->expected(1, CLI::detail::expected_max_vector_size);
}

void take_words(const Command& command, std::vector<std::string> words) {
  CLI::App app;
  app.set_help_flag();
  const std::vector<Flag> flags = command.flags();
  for (const Flag& flag : flags) add_flag(app, flag);
  // A command that leaves nothing out takes it too.
  if (!has(flags, "--verbose", &Flag::long_name)) app.add_flag("-v,--verbose");
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    throw InputError(one_line(error.what()) + "; see `infermeter " + command.name + " --help`");
  }
}

bool has_any(const std::vector<std::string>& words, const std::vector<std::string>& wanted) {
  const auto end = std::ranges::find(words, "--");
  return std::find_first_of(words.begin(), end, wanted.begin(), wanted.end()) != end;
}

[[noreturn]] void refuse_command(const std::vector<Command>& commands,
                                 const std::vector<std::string>& words) {
  const std::vector<std::string> names = map_list(commands, &Command::name);
  if (words.front().starts_with('-') && has_any(words, names))
    throw InputError("the command must come first, before " + quote(words.front()));
  std::vector<std::string> known = names;
  append(known, {"--help", "--version"});
  const std::string suggestion = suggest(words.front(), known);
  throw InputError(quote(words.front()) + " is not a command" +
                   (suggestion.empty() ? "; choose from " + join(names, ", ") : suggestion));
}

}  // namespace

std::vector<Flag> Command::flags() const {
  std::vector<Flag> all;
  for (const FlagGroup& group : groups) append(all, group.flags);
  return all;
}

const Command* parse_arguments(const std::vector<Command>& commands,
                               std::vector<std::string> arguments) {
  if (arguments.empty()) {
    print(write_program_help(commands));
    throw InputError("name a command");
  }
  if (arguments.front() == "--version") {
    print("infermeter " INFERMETER_VERSION "\n");
    return nullptr;
  }
  const bool wants_help =
      arguments.front() == "help" || has_any(arguments, {"-h", "--help", "-hv", "-vh"});
  const bool is_verbose = has_any(arguments, {"-v", "--verbose", "-hv", "-vh"});
  if (wants_help) {
    std::erase_if(arguments, [](Text word) { return word == "help" || word.starts_with('-'); });
    if (arguments.empty()) {
      print(write_program_help(commands));
      return nullptr;
    }
  }
  const auto chosen = std::ranges::find(commands, arguments.front(), &Command::name);
  if (chosen == commands.end()) refuse_command(commands, arguments);
  if (wants_help) {
    print(write_command_help(*chosen, is_verbose));
    return nullptr;
  }
  arguments.erase(arguments.begin());
  settle_values(commands, *chosen, arguments);
  take_words(*chosen, std::move(arguments));
  return &*chosen;
}

}  // namespace infermeter
