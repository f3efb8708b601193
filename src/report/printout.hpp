#pragma once

// All that a command prints of a result.

#include <string>
#include <vector>

#include "result/merged.hpp"

namespace infermeter {

/// A short printout leaves this many lines of the screen for a command's last message.
inline constexpr size_t closing_lines = 4;

struct Printout {
  std::string text;  ///< for standard output
  // The rest goes to standard error, each after its kind.
  std::vector<std::string> errors{};
  std::vector<std::string> warnings{};
  std::vector<std::string> notes{};
};

/// The answer, one table, the failures and each kind of warning. Whatever the result holds, it fits
/// a screen, with one more line for each row that was asked for.
Printout short_printout(const Result& result);
/// The same for the page of several results: its first findings, and a table of the files.
Printout short_printout(const Merged& merged);
/// Every figure, and every message as it was worded.
Printout full_printout(const Result& result);
/// Only the messages, for when standard output holds a file. Failures are errors then.
Printout messages_printout(const Result& result, bool is_verbose);

}  // namespace infermeter
