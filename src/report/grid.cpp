#include "report/grid.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr std::string_view gap = "  ";

// The titles and then the rows, with each cell passed through `style`.
template <class Style>
std::vector<std::string> lines_of(const Grid& grid, std::string_view separator,
                                  const Style& style) {
  std::vector<std::string> lines(grid.empty() ? 0 : grid.front().cells.size() + 1);
  for (size_t index = 0; index < grid.size(); ++index) {
    for (size_t line = 0; line < lines.size(); ++line) {
      if (index > 0) lines[line] += separator;
      lines[line] += style(index, line == 0 ? grid[index].title : grid[index].cells[line - 1]);
    }
  }
  return lines;
}

}  // namespace

bool Column::is_blank() const {
  return std::ranges::all_of(cells, [](const std::string& cell) { return cell.empty(); });
}

size_t Column::width() const {
  size_t most = text_width(title);
  for (const std::string& cell : cells) most = std::max(most, text_width(printable(cell)));
  return most;
}

void add_line(Grid& grid, std::vector<std::string> cells) {
  for (size_t i = 0; i < grid.size(); ++i) grid[i].cells.push_back(std::move(cells.at(i)));
}

size_t grid_width(const Grid& grid) {
  size_t width = 0;
  for (const Column& column : grid) width += column.width() + gap.size();
  return width - std::min(width, gap.size());
}

std::vector<std::string> grid_lines(const Grid& grid) {
  const std::vector<size_t> widths = map_list(grid, &Column::width);
  auto lines = lines_of(grid, gap, [&](size_t index, const std::string& cell) {
    const std::string text = printable(cell);
    const std::string padding(widths[index] - text_width(text), ' ');
    return grid[index].is_text ? text + padding : padding + text;
  });
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return lines;
}

std::string wrap(const std::string& text, size_t indent) {
  std::string out;
  size_t used = 0;
  for (const std::string& long_word : split(printable(text), " ")) {
    const std::string word = shorten(long_word, terminal_width - indent);
    if (used > 0 && used + 1 + text_width(word) > terminal_width) {
      out.append("\n").append(indent, ' ');
      used = indent;
    } else if (!out.empty()) {
      out += ' ';
      ++used;
    }
    out += word;
    used += text_width(word);
  }
  return out + "\n";
}

std::string markdown_text(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    if (c == '<' || c == '>' || c == '&') {
      out += c == '&' ? "&amp;" : (c == '<' ? "&lt;" : "&gt;");
      continue;
    }
    if (contains("\\`*_[]|~$", {&c, 1})) out += '\\';
    out += c;
  }
  return out;
}

std::string markdown_table(const Grid& grid) {
  auto lines = lines_of(grid, " | ", [](size_t, const auto& cell) { return markdown_text(cell); });
  std::vector<std::string> rules;
  for (const Column& column : grid) rules.emplace_back(column.is_text ? "---" : "---:");
  lines.insert(lines.begin() + 1, join(rules, " | "));
  return "| " + join(lines, " |\n| ") + " |\n";
}

std::string csv_table(const Grid& grid) {
  const auto style = [&](size_t index, const std::string& text) {
    std::string cell = printable(text);
    if (grid[index].is_text && trim(cell).find_first_of("=+-@") == 0) cell.insert(0, "'");
    if (cell.find_first_of(",\"") == std::string::npos) return cell;
    return '"' + replace_all(cell, "\"", "\"\"") + '"';
  };
  return join(lines_of(grid, ",", style), "\n") + "\n";
}

}  // namespace infermeter
