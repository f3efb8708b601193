#pragma once

#include <string>
#include <vector>

namespace infermeter {

inline constexpr size_t terminal_width = 100;

struct Column {
  std::string title;
  bool is_text = false;  ///< text is aligned left, and figures right
  std::vector<std::string> cells{};

  /// Whether no cell has any text.
  bool is_blank() const;
  /// On a terminal, with its title.
  size_t width() const;
};

/// Columns of equal length.
using Grid = std::vector<Column>;

/// Gives each column its next cell.
void add_line(Grid& grid, std::vector<std::string> cells);

size_t grid_width(const Grid& grid);
/// The titles, then one line for each row. Cells are made safe for a terminal.
std::vector<std::string> grid_lines(const Grid& grid);

/// Breaks text at spaces to fit the terminal, indenting all lines but the first. Ends in a newline.
std::string wrap(const std::string& text, size_t indent = 2);

std::string markdown_table(const Grid& grid);
/// Text that Markdown shows as it is.
std::string markdown_text(std::string_view text);

/// RFC 4180, with printable cells. A text cell that a spreadsheet would run as a formula gets a
/// leading apostrophe.
std::string csv_table(const Grid& grid);

}  // namespace infermeter
