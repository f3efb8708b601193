#include "cli/program.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/error.hpp"
#include "base/progress.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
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

// A terminal gets one line that changes, and a log a line now and then.
void show_side_work(const Progress& progress) {
  const std::string& text = progress.text;
  constexpr Seconds between_lines{3};
  static std::optional<Clock::time_point> last_line;
  ProgressLine::show(shorten(text, 78));
  if (text.empty() || isatty(STDERR_FILENO) != 0) return last_line.reset();
  if (last_line && Clock::now() - *last_line < between_lines) return;
  if (last_line) print_message("working", text);
  last_line = Clock::now();
}

int run_command(const std::vector<std::string>& arguments, const Backends& backends) {
  if (arguments.size() > 1 && arguments.front() == "--save-result") return save_result(arguments);
  set_progress_sink(show_side_work);
  Context context{.command_line = "infermeter"};
  for (const auto& backend : backends) {
    const std::string name(backend->name());
    const Capabilities& capabilities = context.runtimes.capabilities[name] =
        backend->capabilities();
    if (capabilities.is_offered) context.runtimes.backends.push_back(name);
  }
  for (const std::string& argument : arguments) context.command_line += " " + shell_quote(argument);
  std::vector<Command> commands = {
      bench_command(context),     compare_command(context), eval_command(context),
      backends_command(context),  inspect_command(context), convert_command(context),
      compile_command(context),   cache_command(context),   profile_command(context),
      calibrate_command(context), predict_command(context), profiles_command(context),
      tune_command(context),      report_command(context)};
  commands.push_back(completion_command(context, commands));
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
