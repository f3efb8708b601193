#include "inputs/dataset/csv_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/decode_text.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/dataset/fit.hpp"

namespace infermeter {
namespace {

using Columns = std::vector<size_t>;

constexpr auto index_titles =
    std::to_array<std::string_view>({"", "#", "id", "index", "unnamed: 0"});

bool fits(const SampleSpec& input, size_t columns) {
  // A count that no input has as a size, so that the rows cannot pass for one sample.
  constexpr int64_t rows = max_input_elements + 1;
  const auto fit = columns > 0
                       ? fit_samples({rows, static_cast<int64_t>(columns)}, input.shape, rows)
                       : std::nullopt;
  return fit && fit->count == rows;
}

// The input of a title such as `x`, `x3`, `x_3` or `x[3]`.
std::optional<size_t> input_of(std::string title, const Reading& reading) {
  if (const auto input = reading.find(title)) return input;
  if (title.ends_with(']')) title.pop_back();
  const size_t length = title.find_last_not_of("0123456789") + 1;
  if (length == 0 || length == title.size()) return std::nullopt;
  title.resize(length);
  if (const auto input = reading.find(title)) return input;
  return contains("_.[ -", {&title.back(), 1}) ? reading.find(title.substr(0, length - 1))
                                               : std::nullopt;
}

std::optional<size_t> titled_label(const Table& table, const Reading& reading) {
  const auto likelihood = [&](const std::string& title) {
    return reading.find(title) ? 0 : label_likelihood(title);
  };
  const auto& titles = table.titles();
  const auto best = std::ranges::max_element(titles, {}, likelihood);
  if (best == titles.end() || likelihood(*best) == 0) return std::nullopt;
  // In `x,y,z` it is a coordinate.
  const auto takes_all = [&](const SampleSpec& input) {
    return fits(input, titles.size()) && !fits(input, titles.size() - 1);
  };
  if (lower(*best) == "y" && std::ranges::any_of(reading.inputs, takes_all)) return std::nullopt;
  return best - titles.begin();
}

// How much like labels a column is. Zeros alone are more often a picture's corner.
enum class Likeness { none, zeros, whole_numbers, names };

struct Tally {
  int64_t lead_of_names = 0;
  Likeness of_numbers = Likeness::zeros;

  void add(std::optional<double> number) {
    lead_of_names += number ? -1 : 1;
    if (!number || *number == 0 || of_numbers == Likeness::none) return;
    const bool is_whole = *number > 0 && *number == std::floor(*number);
    of_numbers = is_whole ? Likeness::whole_numbers : Likeness::none;
  }
  // A stray word among numbers is a bad row, which the reading will name.
  Likeness likeness() const { return lead_of_names > 0 ? Likeness::names : of_numbers; }
};

size_t guess_label(const Table& table, const Columns& columns, Reading& reading) {
  Tally first;
  Tally last;
  table.for_each_row([&](const CsvRow& row) {
    table.check_reaches(row, columns.back());
    first.add(table.style().parse(table.cell(row, columns.front())));
    last.add(table.style().parse(table.cell(row, columns.back())));
  });
  if (first.likeness() == last.likeness()) {
    throw InputError(fmt::format(
        "it has one column more than the model takes, and {} could hold the labels; pass "
        "--label-column with a title or a number, such as {} or {}",
        first.likeness() == Likeness::none ? "neither the first nor the last"
                                           : "both the first and the last",
        columns.front() + 1, columns.back() + 1));
  }
  const size_t label = first.likeness() > last.likeness() ? columns.front() : columns.back();
  reading.warnings.push_back(table.name_column(label) +
                             " is taken for the labels; pass --label-column if it is another");
  return label;
}

// Succeeds if some titles name inputs, and each of those has as many columns as it needs.
bool assign_by_title(const Table& table, const Columns& columns, ColumnRoles& roles,
                     Reading& reading) {
  if (table.titles().empty()) return false;
  std::map<size_t, Columns> by_input;
  std::vector<std::string> unused;
  for (const size_t column : columns) {
    const auto input = input_of(table.titles()[column], reading);
    input ? by_input[*input].push_back(column) : unused.push_back(table.titles()[column]);
  }
  const auto is_fed = [&](const auto& entry) {
    return fits(reading.inputs[entry.first], entry.second.size());
  };
  if (by_input.empty() || !std::ranges::all_of(by_input, is_fed)) return false;
  // A lone input takes every column that it can, whatever the titles.
  if (reading.inputs.size() == 1 &&
      (fits(reading.inputs.front(), columns.size()) || (!roles.label && unused.size() == 1))) {
    return false;
  }
  if (!unused.empty())
    reading.warnings.push_back("ignored columns that are for no input: " + quote_list(unused));
  roles.by_input = by_input;
  return true;
}

// Columns of text, such as file names, are left out if the others then fit an input.
void drop_notes(const Table& table, Columns& columns, Reading& reading) {
  Columns numeric;
  std::vector<std::string> notes;
  for (const size_t column : columns) {
    const auto has_number = [&](const CsvRow& row) {
      return table.style().parse(table.cell(row, column)).has_value();
    };
    std::ranges::any_of(table.first_rows(), has_number)
        ? numeric.push_back(column)
        : notes.push_back(table.name_column(column));
  }
  const auto takes_text = [](const SampleSpec& input) { return input.type == ElementType::string; };
  const auto takes_the_rest = [&](const SampleSpec& input) { return fits(input, numeric.size()); };
  if (notes.empty() || std::ranges::any_of(reading.inputs, takes_text) ||
      std::ranges::none_of(reading.inputs, takes_the_rest)) {
    return;
  }
  reading.warnings.push_back("ignored what holds no numbers: " + shorten(join(notes, ", "), 200));
  columns = numeric;
}

void assign_by_count(const Table& table, Columns columns, ColumnRoles& roles, Reading& reading) {
  if (roles.label) drop_notes(table, columns, reading);
  std::vector<size_t> fitting;
  for (size_t at = 0; at < reading.inputs.size(); ++at) {
    const SampleSpec& input = reading.inputs[at];
    const bool may_hold_labels = !roles.label && !columns.empty();
    if (fits(input, columns.size()) || (may_hold_labels && fits(input, columns.size() - 1)))
      fitting.push_back(at);
  }
  if (fitting.size() != 1) {
    throw InputError(
        fmt::format("it has {}{}, which fit{} of the inputs, {}; {}",
                    plural(std::ssize(columns), "column"), roles.label ? " besides the labels" : "",
                    fitting.empty() ? " none" : " several", reading.describe_inputs(),
                    fitting.empty() ? "give each row one value for each element of a sample"
                                    : "title the columns after the inputs, or pass NAME=FILE"));
  }
  if (!fits(reading.inputs[fitting.front()], columns.size())) {
    roles.label = guess_label(table, columns, reading);
    std::erase(columns, *roles.label);
  }
  roles.by_input[fitting.front()] = columns;
}

}  // namespace

bool is_known_title(const std::string& cell, const Reading& reading) {
  return !cell.empty() && (label_likelihood(cell) > 0 || reading.find(cell) ||
                           lower(cell) == lower(reading.request.label_column));
}

ColumnRoles find_roles(const Table& table, Reading& reading) {
  // In another encoding, the title of such an input would pass for that of a column to ignore.
  const auto is_beyond_ascii = [](const SampleSpec& input) {
    return text_width(input.name) < input.name.size();
  };
  if (std::ranges::any_of(reading.inputs, is_beyond_ascii)) table.check_titles();
  const std::string& chosen = reading.request.label_column;
  ColumnRoles roles{.label =
                        chosen.empty() ? titled_label(table, reading) : table.find_column(chosen)};
  const auto& titles = table.titles();
  Columns columns;
  for (size_t column = 0; column < table.columns(); ++column) {
    if (column == roles.label) continue;
    const bool is_index = column == 0 && !titles.empty() && !reading.find(titles.front()) &&
                          has(index_titles, lower(titles.front()));
    if (is_index)
      reading.warnings.push_back(table.name_column(0) + " is ignored as the rows' index");
    if (!is_index) columns.push_back(column);
  }
  if (!titles.empty() &&
      std::ranges::all_of(titles, [](auto& title) { return parse_int(title).has_value(); }))
    reading.warnings.emplace_back("the row 0, 1, 2, ... is taken for a header, not for a sample");
  if (!assign_by_title(table, columns, roles, reading))
    assign_by_count(table, columns, roles, reading);
  return roles;
}

void add_label(LabelWriter& writer, const Table& table, const CsvRow& row, size_t column) {
  table.check_reaches(row, column);
  const std::string& text = table.cell(row, column);
  const auto number = table.style().parse(text);
  if (number) return writer.add_number(*number, row.line);
  if (is_utf8(text)) return writer.add_name(text, row.line);
  writer.add_fault(fmt::format("the label {}, which {}", quote(text), not_utf8), row.line);
}

}  // namespace infermeter
