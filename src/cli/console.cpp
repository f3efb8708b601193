#include "cli/console.hpp"

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/progress_bar.hpp"
#include "report/screen.hpp"

namespace infermeter {
namespace {

// A path in an error is there to be copied, so it stays whole even if no line can hold it.
void mend_quoted_words(std::string& lines) {
  constexpr std::string_view cut = "\n    ";
  for (size_t at = lines.find(cut); at != std::string::npos; at = lines.find(cut, at + 1)) {
    if (lines[lines.rfind(' ', at) + 1] == '\'') lines.erase(at, cut.size());
  }
}

}  // namespace

void print(std::string_view document) {
  const std::string text = printable_document(document);
  clear_progress_bar();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    if (errno == EPIPE) throw Interrupted{SIGPIPE};
    throw RunError("cannot write to standard output: " + errno_text());
  }
}

void print_message(std::string_view kind, std::string_view text) {
  std::string lines = wrap_whole(std::string(kind) + ": " + std::string(text));
  if (kind == "error") mend_quoted_words(lines);
  clear_progress_bar();
  std::fputs(lines.c_str(), stderr);
}

void announce_wait() { print_message("waiting", "another command is adding to the same file"); }

}  // namespace infermeter
