#include "report/short_table.hpp"
#include "report/load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/kernels.hpp"
#include "report/predictions.hpp"
#include "report/rows.hpp"
#include "report/screen.hpp"
#include "result/figures.hpp"

namespace infermeter {
namespace {

// The columns that are there only while there is room, from the first to go. The other figures of
// the headline stay, but for the time per sample, which says again what samples/s does.
constexpr auto spare_titles = std::to_array<std::string_view>(
    {"agreement", "top-5", "p99", "memory", "KL", "GPU memory", "loss", "neighbours", "cosine",
     "same top", "boxes", "GB/s", "outside", "on device", "samples/s"});
// These are said once, above the table, where all rows have the same.
constexpr auto sharable_titles = std::to_array<std::string_view>(
    {"agreement", "top-5", "loss", "error", "outside", "difference"});
// A label is cut to this before a spare column gives way to it.
constexpr size_t fair_label_width = 30;
constexpr size_t between = 2;

// Long names often start alike, and cutting their middle could take all that tells them apart.
void drop_common_start(Column& column) {
  constexpr size_t least_gain = 8;
  if (column.width() <= fair_label_width) return;
  std::string_view common = column.cells.front();
  for (const std::string& cell : column.cells)
    common = {common.begin(), std::ranges::mismatch(common, cell).in1};
  const size_t length = common.find_last_of("/_-.:, ") + 1;
  if (length < least_gain) return;
  for (std::string& cell : column.cells) cell.replace(0, length, "..");
}

class TableMaker {
 public:
  TableMaker(const Result& result, const Labels& labels, std::span<const size_t> rows)
      : result_(result), rows_(rows) {
    if (result.records.size() > 1) {
      numbers_.push_back(
          {"#", false, map_list(rows, [](size_t row) { return std::to_string(row + 1); })});
    }
    for (const RowSetting& setting : labels.settings()) add_setting(setting);
    if (result.has_predictions()) {
      figures_ = prediction_columns(result, rows);
    } else {
      add_measured();
    }
    if (!result.comparisons.empty()) add_comparisons();
    add_marks();
    std::erase_if(figures_, [&](const Column& column) { return is_needless(column); });
    fit();
  }

  ShortTable table(std::span<const size_t> unexplained) && {
    Grid grid = whole();
    ShortTable made{std::move(shared_), grid_lines(grid)};
    grid.resize(grid.size() - figures_.size());
    const std::vector<std::string> starts = grid_lines(grid);
    const size_t used = grid_width(grid) + between;
    for (const size_t row : grid.empty() ? std::span<const size_t>() : unexplained) {
      const Record& record = result_.records[row];
      const auto line =
          static_cast<size_t>(std::ranges::lower_bound(rows_, row) - rows_.begin()) + 1;
      if (record.status == Status::ok || used + fair_label_width > terminal_width) continue;
      const std::string why = fmt::format("{}: {}", name_of(record.status), record.reason);
      made.lines[line] = starts[line] + std::string(used - text_width(starts[line]), ' ') +
                         shorten(printable(one_line(why)), terminal_width - used);
    }
    // Only figures that no machine gives could still be too wide.
    for (std::string& line : made.lines) line = shorten(line, terminal_width);
    return made;
  }

 private:
  Column column(std::string title, bool is_text, const auto& cell) const {
    return {std::move(title), is_text,
            map_list(rows_, [&](size_t row) -> std::string { return cell(result_.records[row]); })};
  }

  void add_setting(const RowSetting& setting) {
    // A row that failed may have ended before a setting was known.
    std::map<std::string_view, size_t> rows_by_value;
    for (const size_t row : rows_) {
      if (!setting.values[row].empty() || result_.records[row].status == Status::ok)
        rows_by_value.emplace(setting.values[row], row);
    }
    if (rows_by_value.size() > 1) {
      labels_.push_back({setting.name, !setting.is_number,
                         map_list(rows_, [&](size_t row) { return setting.values[row]; })});
      return;
    }
    for (const auto& [value, row] : rows_by_value) {
      if (!value.empty() && value != setting.unsaid) shared_.push_back(setting.phrases[row]);
    }
  }

  void add_measured() {
    const bool has_kernels = std::ranges::any_of(result_.records, is_profiled);
    for (const Figure& figure : figures_in(Figure::headline | Figure::details | Figure::extras)) {
      const bool is_wanted = (figure.places & Figure::headline) != 0
                                 ? figure.name != "sample_ms"
                                 : has(spare_titles, figure.title);
      // The time and its interval come first, and kernels need the rest of the room.
      if (!is_wanted || (has_kernels && figure.order > 0)) continue;
      figures_.push_back(column(std::string(figure.title), false,
                                [&](const Record& row) { return figure.cell(row); }));
    }
    figures_.push_back(load_verdicts(result_, rows_));
    if (!has_kernels) return;
    figures_.push_back(column("the time goes to", true, [](const Record& row) {
      return join(leading_operators(row, 2), ", ");
    }));
  }

  void add_comparisons() {
    std::vector<const Comparison*> of_row(result_.records.size());
    for (const Comparison& each : result_.comparisons) of_row[each.a] = of_row[each.b] = &each;
    Column sides{"", true};
    Grid more = {{"B/A"}, {"difference"}, {"verdict", true}};
    for (const size_t row : rows_) {
      const Comparison* found = of_row[row];
      const bool is_b = found != nullptr && found->b == row;
      sides.cells.emplace_back(found == nullptr ? "" : (is_b ? "B" : "A"));
      add_line(more, !is_b ? std::vector<std::string>(more.size())
                           : std::vector{fmt::format("{:.3f}", found->ratio.value),
                                         format_in(Unit::error, found->difference.rel_l2),
                                         std::string(name_of(found->verdict()))});
    }
    numbers_.push_back(std::move(sides));
    if (result_.comparisons.size() > 1) append(figures_, std::move(more));
  }

  // A `!` on every row that ran would point to none.
  void add_marks() {
    Column& marks = figures_.emplace_back(marks_column(result_, rows_));
    for (size_t line = 0; line < rows_.size(); ++line) {
      if (result_.records[rows_[line]].status == Status::ok && !marks.cells[line].ends_with('!'))
        return;
    }
    for (std::string& mark : marks.cells) mark = trim(replace_all(mark, "!", ""));
  }

  bool is_needless(const Column& column) {
    std::set<std::string_view> cells(column.cells.begin(), column.cells.end());
    cells.erase("");
    const std::string_view nothing = column.title == "outside" ? "0%" : "-";
    if (cells.empty() || (cells.size() == 1 && cells.contains(nothing))) return true;
    const auto filled =
        std::ranges::count_if(column.cells, [](auto& cell) { return !cell.empty(); });
    if (cells.size() > 1 || filled < 2 || !has(sharable_titles, column.title)) return false;
    shared_.push_back(fmt::format("{} {}", column.title, *cells.begin()));
    return true;
  }

  Grid whole() const {
    Grid grid = numbers_;
    append(grid, labels_);
    append(grid, figures_);
    return grid;
  }

  bool drop_one_that_the_profile_decides() {
    const auto profiles = std::ranges::find(labels_, "profile", &Column::title);
    if (profiles == labels_.end()) return false;
    const auto decided = std::ranges::find_if(labels_, [&](const Column& label) {
      std::map<std::string_view, std::string_view> by_profile;
      return &label != &*profiles &&
             std::ranges::equal(profiles->cells, label.cells,
                                [&](const auto& name, const auto& cell) {
                                  return by_profile.emplace(name, cell).first->second == cell;
                                });
    });
    if (decided == labels_.end()) return false;
    labels_.erase(decided);
    return true;
  }

  void fit() {
    const auto room = [&] {
      const size_t used = grid_width(numbers_) + grid_width(figures_) + 2 * between;
      return terminal_width - std::min(used, terminal_width);
    };
    while (grid_width(labels_) > room() && drop_one_that_the_profile_decides()) {
    }
    size_t wanted = 0;
    for (const Column& label : labels_)
      wanted += std::min(label.width(), fair_label_width) + between;
    for (const std::string_view title : spare_titles) {
      if (wanted <= room() + between) break;
      if (title == "p99" && has_load(result_)) continue;
      std::erase_if(figures_, [&](const Column& column) { return column.title == title; });
    }
    if (grid_width(labels_) <= room()) return;
    std::ranges::for_each(labels_, drop_common_start);
    if (Grid narrow = fit_grid(labels_, room()); grid_width(narrow) <= room()) {
      labels_ = std::move(narrow);
      return;
    }
    Column joined{"case", true, std::vector<std::string>(rows_.size())};
    for (size_t line = 0; line < rows_.size(); ++line) {
      joined.cells[line] = one_line(join(
          map_list(labels_, [&](const Column& label) { return shorten(label.cells[line], 16); }),
          " "));
    }
    labels_ = fit_grid({joined}, room());
  }

  const Result& result_;
  std::span<const size_t> rows_;
  std::vector<std::string> shared_;
  Grid numbers_;
  Grid labels_;
  Grid figures_;
};

}  // namespace

ShortTable short_table(const Result& result, const Labels& labels, std::span<const size_t> rows,
                       std::span<const size_t> unexplained) {
  return TableMaker(result, labels, rows).table(unexplained);
}

}  // namespace infermeter
