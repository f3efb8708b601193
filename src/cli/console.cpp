#include "cli/console.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {

void print(std::string_view document) {
  const std::string text = printable_document(document);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    if (errno == EPIPE) throw Interrupted{SIGPIPE};
    throw RunError("cannot write to standard output: " + errno_text());
  }
}

void print_message(std::string_view kind, std::string_view text) {
  std::fputs((std::string(kind) + ": " + printable(text) + "\n").c_str(), stderr);
}

void announce_wait() { print_message("waiting", "another command is adding to the same file"); }

void ProgressLine::show(std::string_view text) {
  if (isatty(STDERR_FILENO) != 0) std::fputs(("\r\x1b[K" + printable(text)).c_str(), stderr);
}

}  // namespace infermeter
