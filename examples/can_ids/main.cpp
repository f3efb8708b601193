#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "arguments.hpp"
#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "convert.hpp"
#include "generate.hpp"

namespace infermeter::can {
namespace {

constexpr int exit_bad_input = 2;
constexpr int exit_failed = 3;

void generate_folder(const Arguments& arguments) {
  std::error_code error;
  std::filesystem::create_directories(arguments.output, error);
  if (error) {
    throw InputError(fmt::format("cannot make the folder {}: {}; for one log, pass --attack",
                                 quote(arguments.output), error.message()));
  }
  const auto path = [&](const Attack& attack) {
    return Path(arguments.output) / fmt::format("{}.csv", attack.name);
  };
  for (const Attack& attack : attacks) check_writable(path(attack));
  // No log replaces an older one until all four are whole.
  const PathLock lock(path(attacks.front()));
  FileGroup files;
  for (const Attack& attack : attacks) {
    generate(attack, arguments.rows, arguments.seed, files.add(path(attack)));
  }
  files.commit();
}

void check_output(const Arguments& arguments) {
  if (arguments.output == "-") throw InputError("-o needs a file; for a pipe, name /dev/stdout");
  for (const std::string& log : arguments.logs) {
    if (same_file(log, arguments.output)) {
      throw InputError(quote(arguments.output) + " is also an input; give -o another file");
    }
  }
  check_writable(arguments.output);
}

void write_output(const Arguments& arguments) {
  check_output(arguments);
  AtomicFile out(arguments.output);
  const std::vector<std::string>& logs = arguments.logs;
  if (arguments.command == "generate") {
    const Attack& attack = *std::ranges::find(attacks, arguments.attack, &Attack::name);
    generate(attack, arguments.rows, arguments.seed, out);
  } else if (arguments.command == "labels") {
    write_labels(logs[0], out);
  } else if (arguments.command == "mix") {
    write_mix(logs[0], {logs[1], logs[2], logs[3]}, arguments.seed, out);
  } else {
    write_arrays(logs[0], arguments.frame_rows, out);
  }
  throw_if_interrupted();
  out.commit();
}

int report(const std::exception& error, int status) {
  std::fputs(("error: " + printable(error.what()) + "\n").c_str(), stderr);
  return status;
}

int run(int argc, const char* const* argv) {
  try {
    const auto arguments = parse_arguments(argc, argv);
    if (!arguments) return 0;
    watch_signals();
    if (arguments->command == "generate" && arguments->attack.empty()) {
      generate_folder(*arguments);
    } else {
      write_output(*arguments);
    }
    return 0;
  } catch (const Interrupted& interrupt) {
    return 128 + interrupt.signal;
  } catch (const InputError& error) {
    return report(error, exit_bad_input);
  } catch (const std::exception& error) {
    return report(error, exit_failed);
  }
}

}  // namespace
}  // namespace infermeter::can

int main(int argc, char** argv) { return infermeter::can::run(argc, argv); }
