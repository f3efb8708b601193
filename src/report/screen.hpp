#pragma once

// The means to keep a command's default output within one screen, whatever it has to say.

#include <string>
#include <string_view>
#include <vector>

#include "report/grid.hpp"

namespace infermeter {

/// Standard output and standard error together take this many lines of `terminal_width` columns,
/// and one more for each row that was asked for.
inline constexpr size_t screen_lines = 40;

size_t count_lines(std::string_view text);

/// The words of a text, in which a 'name', a `command`, and a --flag with its VALUE count as one.
std::vector<std::string_view> phrases_of(std::string_view text);

/// As `wrap`, but nothing is lost, so that a program can put the text together again. A line that
/// starts with two spaces follows a space, and one that starts with four goes on with a word that
/// was too long for any line.
std::string wrap_whole(std::string_view text);

/// The text on one line, with as much of its middle cut out as it takes for `lead` and the rest to
/// wrap into `lines` lines. A message starts with its cause and ends with its remedy, so both stay.
std::string cut_to_lines(std::string_view text, size_t lines, std::string_view lead = {});

/// Shortens the cells of the widest text columns, down to 8 characters, until the grid fits.
Grid fit_grid(Grid grid, size_t width = terminal_width);

}  // namespace infermeter
