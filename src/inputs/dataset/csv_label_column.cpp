#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "inputs/dataset/csv_columns.hpp"

namespace infermeter {
namespace {

// A feature with more values than this is not mistaken for the classes.
constexpr size_t few_classes = 20;

// How much like labels a column is. Zeros alone are more often a picture's corner.
enum class Likeness { none, zeros, whole_numbers, names };

struct Tally {
  int64_t cells = 0;
  int64_t lead_of_names = 0;
  Likeness of_numbers = Likeness::zeros;
  std::set<std::string> values;  // up to one more than a few

  // `number` is NaN for a name.
  void add(const std::string& cell, double number) {
    ++cells;
    const bool is_name = !std::isfinite(number);  // `nan` can be a class
    if (values.size() <= few_classes) values.insert(cell);
    lead_of_names += is_name ? 1 : -1;
    if (is_name || number == 0 || of_numbers == Likeness::none) return;
    const bool is_whole = number >= -1 && number == std::floor(number);
    of_numbers = is_whole ? Likeness::whole_numbers : Likeness::none;
  }
  // A stray word among numbers is a bad row, which the reading will name.
  Likeness likeness() const { return lead_of_names > 0 ? Likeness::names : of_numbers; }
  bool could_be_classes(size_t most) const {
    return likeness() != Likeness::none && values.size() > 1 && values.size() <= most &&
           2 * std::ssize(values) <= cells;
  }
};

std::map<size_t, Tally> tally(const Table& table, const Columns& columns) {
  std::map<size_t, Tally> tallies;
  const auto add = [&](size_t column, const std::string& cell) {
    tallies[column].add(cell, table.style().parse(cell).value_or(NAN));
  };
  const auto add_plain = [&](const PlainRows& rows) {
    for (size_t at = 0; at < rows.texts.size(); ++at)
      add(columns[at % columns.size()], std::string(rows.texts[at]));
    return true;
  };
  table.for_each_row({}, columns, add_plain, [&](const CsvRow& row) {
    table.check_reaches(row, std::ranges::max(columns));
    for (const size_t column : columns) add(column, table.cell(row, column));
  });
  return tallies;
}

// Those whose titles are their own: not an input's, an id's, or one of a series such as `pixel7`.
Columns freely_titled(const Table& table, const Columns& columns, const Reading& reading) {
  std::map<std::string, int64_t> series;
  for (const std::string& title : table.titles()) ++series[NumberedName(title).pattern];
  Columns found;
  for (const size_t column : table.titles().empty() ? Columns{} : columns) {
    const std::string& title = table.titles()[column];
    if (series[NumberedName(title).pattern] == 1 && !reading.find(title) &&
        !names_samples(title_kind(title)))
      found.push_back(column);
  }
  return found;
}

}  // namespace

Columns titled_as_labels(const Table& table, const std::vector<SampleSpec>& inputs) {
  for (const Title kind : {Title::labels, Title::maybe_labels}) {
    Columns found;
    for (size_t column = 0; column < table.titles().size(); ++column) {
      const std::string& title = table.titles()[column];
      if (title_kind(title) == kind && !find_input(inputs, title)) found.push_back(column);
    }
    // In `x,y,class`, y is a coordinate.
    const auto has_fractions = [&](size_t column) {
      return std::ranges::any_of(table.first_rows(), [&](const CsvRow& row) {
        const double number = table.style().parse(table.cell(row, column)).value_or(0);
        return number > std::floor(number);
      });
    };
    if (!std::ranges::all_of(found, has_fractions)) std::erase_if(found, has_fractions);
    if (!found.empty()) return found;
  }
  return {};
}

void ask_for_label_column(const Table& table, size_t one, size_t other) {
  throw InputError(fmt::format(
      "{} and {} could both hold the labels; pass --label-column with the one that does",
      table.name_column(std::min(one, other)), table.name_column(std::max(one, other))));
}

void check_unrivalled(const Table& table, size_t label, const Columns& others,
                      const Reading& reading) {
  Columns rivals = freely_titled(table, others, reading);
  if (rivals.empty()) return;
  rivals.push_back(label);
  auto tallies = tally(table, rivals);
  rivals.pop_back();
  const Tally& own = tallies[label];
  // Labels mostly stand last, and otherwise first.
  const bool is_last = label > others.back();
  const bool is_at_edge = own.likeness() != Likeness::none && (is_last || label < others.front());
  const size_t most =
      is_at_edge && is_last ? std::min(own.values.size(), few_classes) : few_classes;
  for (const size_t rival : rivals) {
    if (is_at_edge && rival != (is_last ? others.front() : others.back())) continue;
    if (tallies[rival].could_be_classes(most)) ask_for_label_column(table, label, rival);
  }
}

size_t guess_label(const Table& table, const Columns& columns, Reading& reading) {
  Columns inner = freely_titled(table, columns, reading);
  std::erase_if(
      inner, [&](size_t column) { return column == columns.front() || column == columns.back(); });
  Columns seen = inner;
  seen.insert(seen.end(), {columns.front(), columns.back()});
  auto tallies = tally(table, seen);
  const Likeness first = tallies[columns.front()].likeness();
  const Likeness last = tallies[columns.back()].likeness();
  if (first == last) {
    throw InputError(fmt::format(
        "it has one column more than the model takes, and {} could hold the labels; pass "
        "--label-column with a title or a number, such as {} or {}",
        first == Likeness::none ? "neither the first nor the last" : "both the first and the last",
        columns.front() + 1, columns.back() + 1));
  }
  const size_t label = first > last ? columns.front() : columns.back();
  for (const size_t rival : inner) {
    if (tallies[rival].likeness() >= std::max(first, last) &&
        tallies[rival].could_be_classes(few_classes))
      ask_for_label_column(table, label, rival);
  }
  reading.warnings.push_back(table.name_column(label) +
                             " is taken for the labels, since no other looks like them");
  return label;
}

}  // namespace infermeter
