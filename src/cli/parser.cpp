#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace infermeter {
namespace {

CLI::Option* add_flag(CLI::App& app, const Flag& flag) {
  if (flag.value.empty())
    return app.add_flag_callback(flag.name, [&] { flag.take(""); }, flag.help);
  const auto take_all = [&](const CLI::results_t& values) {
    std::ranges::for_each(values, flag.take);
    return true;
  };
  CLI::Option* option = app.add_option(flag.name, take_all, flag.help)->take_all();
  if (flag.name.starts_with('-')) return option->type_name(flag.value);
  return option->required()->expected(1, CLI::detail::expected_max_vector_size);
}

CLI::App* add_command(CLI::App& app, const Command& command) {
  CLI::App* parser = app.add_subcommand(command.name, command.summary);
  parser->footer("Examples:\n  infermeter " + join(command.examples, "\n  infermeter "));
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) add_flag(*parser, flag)->group(group.title);
  }
  return parser;
}

}  // namespace

const Command* parse_arguments(const std::vector<Command>& commands,
                               std::vector<std::string> arguments) {
  CLI::App app("How fast a neural network runs on each real runtime.", "infermeter");
  app.set_version_flag("--version", "infermeter " INFERMETER_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->right_column_width(68);
  app.get_formatter()->enable_footer_formatting(false);
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(add_command(app, command)->get_name());

  const std::string first = arguments.empty() ? "" : arguments.front();
  const auto chosen = std::ranges::find(commands, first, &Command::name);
  if (chosen == commands.end() && !first.starts_with('-')) {
    throw InputError((first.empty() ? "name a command" : quote(first) + " is not a command") +
                     "; choose from " + join(names, ", "));
  }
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
