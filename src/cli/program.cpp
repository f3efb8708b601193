#include "cli/program.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <cstdlib>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/progress_bar.hpp"
#include "commands/output_paths.hpp"
#include "runtime/protocol.hpp"
#include "worker/serve.hpp"

namespace infermeter {
namespace {

// `--save-result FILE [JSON]` is Python's `Result.save`. Without the second file, it only checks.
int save_result(const std::vector<std::string>& arguments) {
  check_output_path(arguments[1], Content::json, {});
  if (arguments.size() > 2) write_file(arguments[1], map_file(arguments[2]).view());
  return exit_ok;
}

// In the order of the help. Completion joins the last group.
std::vector<Command> all_commands(const Context& context) {
  using Maker = Command (*)(const Context&);
  const std::vector<std::pair<std::string, std::vector<Maker>>> purposes = {
      {"Measure a model", {bench_command, compare_command, eval_command, report_command}},
      {"Understand it", {inspect_command, profile_command}},
      {"Make it faster", {tune_command, convert_command, compile_command}},
      {"Predict its speed on another device",
       {predict_command, profiles_command, calibrate_command}},
      {"Set up this machine", {backends_command, cache_command}}};
  std::vector<Command> commands;
  for (const auto& [purpose, makers] : purposes) {
    for (const Maker make : makers) commands.emplace_back(make(context)).purpose = purpose;
  }
  return commands;
}

int run_command(const std::vector<std::string>& arguments, const Backends& backends) {
  if (arguments.size() > 1 && arguments.front() == "--save-result") return save_result(arguments);
  start_progress_bar();
  Context context{.command_line = "infermeter"};
  for (const auto& backend : backends) {
    const std::string name(backend->name());
    const Capabilities& capabilities = context.runtimes.capabilities[name] =
        backend->capabilities();
    if (capabilities.is_offered) context.runtimes.backends.push_back(name);
  }
  for (const std::string& argument : arguments) context.command_line += " " + shell_quote(argument);
  std::vector<Command> commands = all_commands(context);
  const std::string last_purpose = commands.back().purpose;
  commands.emplace_back(completion_command(context, commands)).purpose = last_purpose;
  const Command* command = parse_arguments(commands, arguments);
  return command != nullptr ? command->run() : exit_ok;
}

}  // namespace

Runtimes start_runtimes(const RuntimesSettings& settings) {
  watch_signals();
  return Runtimes(settings);
}

int run_program(int argc, const char* const* argv, const Backends& backends) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() == 1 && arguments.front() == worker_argument) serve(backends);
  // The libraries set this, so that a caller that is killed leaves nothing measuring.
  if (std::getenv("INFERMETER_END_WITH_PARENT") != nullptr) prctl(PR_SET_PDEATHSIG, SIGTERM);
  try {
    return run_command(arguments, backends);
  } catch (const Interrupted& interrupt) {
    return 128 + interrupt.signal;
  } catch (const InputError& error) {
    print_message("error", error.what());
    return exit_bad_input;
  } catch (const std::exception& error) {
    print_message("error", error.what());
    return exit_case_failed;
  }
}

}  // namespace infermeter
