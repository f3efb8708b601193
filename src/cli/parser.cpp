#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace infermeter {
namespace {

void check_repeats(const Flag& flag, const std::vector<std::string>& values) {
  if (flag.repeat == Repeat::adds || !flag.name.starts_with('-')) return;
  std::map<std::string, std::string> given;
  for (const std::string& value : values) {
    const size_t end = flag.repeat == Repeat::per_name  ? value.rfind('=')
                       : flag.repeat == Repeat::per_key ? value.find('=')
                                                        : 0;
    const std::string& first = given.emplace(value.substr(0, end), value).first->second;
    if (first == value) continue;
    throw InputError(fmt::format("{} is given twice, as {} and {}; keep one",
                                 split(flag.name, ",").back(), quote(first), quote(value)));
  }
}

bool looks_like_flag(const std::string& word) {
  return word.size() > 1 && word[0] == '-' &&
         (word[1] == '-' || std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

// The parser would give a flag that lacks its value the next word, whatever that is, and would take
// the sign in `-o=FILE` for a part of the name.
void settle_values(const Command& command, std::vector<std::string>& words) {
  std::map<std::string, const Flag*> flags;
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (flag.value.empty() || !flag.name.starts_with('-')) continue;
      for (const std::string& name : split(flag.name, ",")) flags[name] = &flag;
    }
  }
  for (size_t at = 1; at < words.size() && words[at] != "--"; ++at) {
    const std::string name = words[at].substr(0, words[at].find('='));
    if (!flags.contains(name)) continue;
    const std::string lack =
        fmt::format("{0} needs a value, as in {0} {1}", name, flags[name]->value);
    if (words[at] == name + "=") throw InputError(lack);
    if (words[at] != name) {
      words[at].replace(0, name.size(), split(flags[name]->name, ",").back());
      continue;
    }
    ++at;
    if (at == words.size() || words[at].empty()) throw InputError(lack);
    if (looks_like_flag(words[at])) {
      throw InputError(fmt::format(
          "{}, but {} follows it; if that is the value, join them with =", lack, quote(words[at])));
    }
  }
}

CLI::Option* add_flag(CLI::App& app, const Flag& flag) {
  if (flag.value.empty())
    return app.add_flag_callback(flag.name, [&] { flag.take(""); }, flag.help);
  const auto take_all = [&](const CLI::results_t& values) {
    check_repeats(flag, values);
    for (Text value : values) {
      try {
        flag.take(value);
      } catch (const BadValue& remedy) {
        throw InputError(fmt::format("{} {} is not valid; {}", split(flag.name, ",").back(),
                                     quote(value), remedy.what()));
      }
    }
    return true;
  };
  CLI::Option* option = app.add_option(flag.name, take_all, flag.help)->take_all();
  if (flag.name.starts_with('-')) return option->type_name(flag.value);
  return option->required()->expected(1, CLI::detail::expected_max_vector_size);
}

void add_command(CLI::App& app, const Command& command) {
  CLI::App* parser = app.add_subcommand(command.name, command.summary);
  parser->footer("Examples:\n  infermeter " + join(command.examples, "\n  infermeter "));
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) add_flag(*parser, flag)->group(group.title);
  }
}

}  // namespace

const Command* parse_arguments(const std::vector<Command>& commands,
                               std::vector<std::string> arguments) {
  CLI::App app("How fast a neural network runs on each real runtime.", "infermeter");
  app.set_version_flag("--version", "infermeter " INFERMETER_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->right_column_width(68);
  app.get_formatter()->enable_footer_formatting(false);
  for (const Command& command : commands) add_command(app, command);

  const std::string first = arguments.empty() ? "" : arguments.front();
  const auto chosen = std::ranges::find(commands, first, &Command::name);
  if (chosen == commands.end() && !first.starts_with('-')) {
    throw InputError((first.empty() ? "name a command" : quote(first) + " is not a command") +
                     "; choose from " + join(map_list(commands, &Command::name), ", "));
  }
  if (chosen != commands.end()) settle_values(*chosen, arguments);
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    throw InputError(one_line(error.what()) + "; see `infermeter " +
                     (chosen == commands.end() ? "" : first + " ") + "--help`");
  }
  if (chosen == commands.end()) throw InputError("the command must come first");
  return &*chosen;
}

}  // namespace infermeter
