#include <algorithm>

#include "base/text.hpp"
#include "report/formats.hpp"
#include "report/kernels.hpp"
#include "report/rows.hpp"

namespace infermeter {
namespace {

Grid beside(const Column& numbers, const Grid& left, const Grid& right) {
  Grid grid = {numbers};
  grid.insert(grid.end(), left.begin(), left.end());
  grid.insert(grid.end(), right.begin(), right.end());
  return grid;
}

// Labels that do not fit as columns become headings over the rows that share them.
std::string headline_table(const ResultView& view) {
  Grid labels = view.labels;
  std::vector<std::string> headings(view.numbers.cells.size());
  while (!labels.empty() &&
         grid_width(beside(view.numbers, labels, view.headline)) > terminal_width) {
    for (size_t row = 0; row < headings.size(); ++row) {
      if (!headings[row].empty()) headings[row] += ", ";
      headings[row] += labels.front().title + " " + labels.front().cells[row];
    }
    labels.erase(labels.begin());
  }
  const auto lines = grid_lines(beside(view.numbers, labels, view.headline));
  std::string out = lines.front() + "\n";
  for (size_t row = 0; row < headings.size(); ++row) {
    if (!headings[row].empty() && (row == 0 || headings[row] != headings[row - 1])) {
      out += wrap(headings[row]);
    }
    out += lines[row + 1] + "\n";
  }
  return out;
}

// Without the rows that have none of these figures.
std::string numbered_table(const Column& numbers, const Grid& figures) {
  const auto lines = grid_lines(beside(numbers, {}, figures));
  std::string rows;
  for (size_t row = 0; row < numbers.cells.size(); ++row) {
    const auto has_cell = [&](const Column& column) { return !column.cells[row].empty(); };
    if (std::ranges::any_of(figures, has_cell)) rows += lines[row + 1] + "\n";
  }
  return rows.empty() ? "" : lines.front() + "\n" + rows;
}

std::string paragraph(const std::vector<std::string>& sentences) {
  std::string out;
  for (const std::string& sentence : sentences) {
    if (!sentence.empty()) out += wrap(sentence);
  }
  return out;
}

}  // namespace

std::string write_terminal(const Result& result, size_t most_kernels) {
  const ResultView view = view_of(result);
  if (view.numbers.cells.empty()) return "";
  std::vector<std::string> blocks = {
      paragraph(view.answer),
      paragraph(view.heading),
      headline_table(view),
      numbered_table(view.numbers, view.details),
      numbered_table(view.numbers, view.extras),
      view.classes.empty() ? "" : join(grid_lines(view.classes), "\n") + "\n",
      paragraph(view.notes),
      paragraph(spell_out(view.failures)),
      paragraph(view.findings)};
  for (const KernelTable& table :
       kernel_tables(result, {.is_narrow = true, .most_lines = most_kernels})) {
    blocks.push_back(wrap(table.title) + join(grid_lines(table.grid), "\n") + "\n" +
                     paragraph({table.note}));
  }
  std::erase(blocks, "");
  return join(blocks, "\n");
}

}  // namespace infermeter
