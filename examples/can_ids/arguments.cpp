#include "arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "generate.hpp"

namespace infermeter::can {
namespace {

// CLI11 would read 010 as octal.
template <class Number>
void add_number(CLI::App& command, const std::string& flag, Number& number, int64_t least,
                const std::string& help) {
  const auto take = [&number, flag, least](const std::string& text) {
    const int64_t value = parse_int(text).value_or(least - 1);
    if (value < least) {
      throw InputError(
          fmt::format("{} is {}; give a whole number from {} up", flag, quote(text), least));
    }
    number = value;
  };
  command.add_option_function<std::string>(flag, take, help)->type_name("N");
}

void add_log(CLI::App& command, const std::string& name, const std::string& help, Arguments& to) {
  const auto take = [&to](const std::string& path) { to.logs.push_back(path); };
  command.add_option_function<std::string>(name, take, help)->type_name("")->required();
}

void add_output(CLI::App& command, const std::string& help, Arguments& to) {
  command.add_option("-o,--output", to.output, help)->type_name("OUT")->required();
}

void add_commands(CLI::App& app, Arguments& to) {
  const std::string seed_help = "Seed of the random choices (default: 0)";
  CLI::App& generate = *app.add_subcommand("generate", "Write synthetic logs with attacks");
  std::vector<std::string> names;
  names.reserve(attacks.size());
  for (const Attack& attack : attacks) names.emplace_back(attack.name);
  generate.add_option("--attack", to.attack, "The attack (default: a log for each)")
      ->transform(CLI::IsMember(names, CLI::ignore_case));
  add_number(generate, "--rows", to.rows, 1, fmt::format("Rows in a log (default: {})", to.rows));
  add_number(generate, "--seed", to.seed, 0, seed_help);
  add_output(generate, "The log; without --attack, a folder for the four logs", to);

  CLI::App& labels = *app.add_subcommand("labels", "Write each row's index, and R or T");
  add_log(labels, "LOG", "A CAN log", to);
  add_output(labels, "The text file to write", to);

  CLI::App& mix = *app.add_subcommand("mix", "Make one log with all four attacks");
  add_log(mix, "DOS", "The log to walk; one in four of its injected rows stays", to);
  for (const char* name : {"FUZZY", "RPM", "GEAR"}) {
    add_log(mix, name, "A log whose injected rows replace the others", to);
  }
  add_number(mix, "--seed", to.seed, 0, seed_help);
  add_output(mix, "The log to write, which has no time column", to);

  CLI::App& arrays = *app.add_subcommand("export", "Write the arrays x and labels for a model");
  add_log(arrays, "LOG", "A CAN log", to);
  add_number(arrays, "--frame", to.frame_rows, 1, "Make a sample of N rows, sliding by one row");
  add_output(arrays, "The .npz file to write", to);
}

}  // namespace

std::optional<Arguments> parse_arguments(int argc, const char* const* argv) {
  CLI::App app("Data sets for intrusion detection from logs of a CAN bus.", "can-dataset");
  app.require_subcommand(1);
  Arguments arguments;
  add_commands(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty()) {
      throw InputError("name a command; choose from generate, labels, mix, export");
    }
    throw InputError(fmt::format("{}; see `can-dataset {} --help`", one_line(error.what()),
                                 app.get_subcommands().front()->get_name()));
  }
  arguments.command = app.get_subcommands().front()->get_name();
  return arguments;
}

}  // namespace infermeter::can
