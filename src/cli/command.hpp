#pragma once

// Commands describe themselves as data, so that only parser.cpp has to compile the option parser.

#include <functional>
#include <string>
#include <vector>

#include "measure/runtimes.hpp"

namespace infermeter {

enum ExitStatus : int {
  exit_ok = 0,
  exit_gate_failed = 1,
  exit_bad_input = 2,
  exit_case_failed = 3
};

/// What a flag was given.
using Text = const std::string&;

/// A value that a flag cannot take. The parser names both, before the remedy that this holds.
struct BadValue : InputError {
  using InputError::InputError;
};

/// What another use of a flag means. The parser refuses one that would drop an earlier value.
enum class Repeat {
  never,
  adds,
  per_name,  ///< `NAME=VALUE`, where the name may hold an equals sign
  per_key    ///< `KEY=VALUE`, where the value may
};

struct Flag {
  std::string name;   ///< `--time`, `-o,--output`, or a word with no dash for required arguments
  std::string value;  ///< what its value is called in the help; empty for a switch
  std::string help;
  std::function<void(const std::string&)> take;  ///< called for each use; throws InputError
  Repeat repeat = Repeat::never;

  bool is_operand() const { return !name.starts_with('-'); }
  std::string long_name() const { return name.substr(name.find(',') + 1); }
};

struct FlagGroup {
  std::string title;
  std::vector<Flag> flags;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;  ///< `--help` opens with the first three
  std::vector<FlagGroup> groups;
  std::function<int()> run;
  /// The long names, between spaces, of the flags that most people need. `--help` explains these
  /// and only names the others. Empty explains all.
  std::string main_flags{};
  std::string purpose{};  ///< the heading under which the program's help lists it

  std::vector<Flag> flags() const;
};

/// What every command is told of the program around it.
struct Context {
  RuntimesSettings runtimes;  ///< with the back ends filled in
  std::string command_line;
};

Command bench_command(const Context& context);
Command compare_command(const Context& context);
Command backends_command(const Context& context);
Command inspect_command(const Context& context);
Command convert_command(const Context& context);
Command eval_command(const Context& context);
Command compile_command(const Context& context);
Command tune_command(const Context& context);
Command profile_command(const Context& context);
Command cache_command(const Context& context);
Command calibrate_command(const Context& context);
Command predict_command(const Context& context);
Command profiles_command(const Context& context);
Command report_command(const Context& context);
/// Prints a shell's completion script for `commands`, which it reads only when it runs.
Command completion_command(const Context& context, const std::vector<Command>& commands);

/// From here on an interrupt throws Interrupted, so that workers and scratch files go with it.
Runtimes start_runtimes(const RuntimesSettings& settings);

/// Hands the arguments to the chosen command's flags and returns that command, or null after
/// printing help or the version. Throws InputError.
const Command* parse_arguments(const std::vector<Command>& commands,
                               std::vector<std::string> arguments);

}  // namespace infermeter
