#include "inputs/input_spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/csv.hpp"
#include "base/decode_text.hpp"
#include "base/using_file.hpp"
#include "inputs/unpack.hpp"

namespace infermeter {
namespace {

struct Columns {
  size_t name = 1;
  size_t shape = 2;
  std::optional<size_t> type;  // nothing for the last of each row
};

// A title that is one of the words wins over one that only holds the first of them.
std::optional<size_t> find_column(const CsvRow& header, std::string_view words) {
  std::vector<std::string> titles;
  for (const std::string& cell : header.cells) {
    std::erase_if(titles.emplace_back(lower(cell)),
                  [](unsigned char c) { return std::isalpha(c) == 0; });
  }
  const auto names = split(words, " ");
  for (const std::string& word : names) {
    const auto exact = std::ranges::find(titles, word);
    if (exact != titles.end()) return exact - titles.begin();
  }
  const auto holds_word = [&](const std::string& title) {
    return contains(title, names.front()) && !title.starts_with("unnamed") &&
           !title.starts_with("model");
  };
  if (std::ranges::count_if(titles, holds_word) != 1) return std::nullopt;
  return std::ranges::find_if(titles, holds_word) - titles.begin();
}

bool holds_data(const CsvRow& row) {
  return row.cells.size() > 1 && std::ranges::any_of(row.cells, [](const std::string& cell) {
           return parse_element_type(cell) || (cell.starts_with('[') && parse_shape(cell));
         });
}

bool is_comment(const CsvRow& row) {
  return row.cells.front().starts_with('#') && !holds_data(row);
}

// A title counts only where the first row of data bears it out.
Columns find_columns(const CsvRow& header, const CsvRow& first) {
  const auto holding = [&](std::optional<size_t> column, const auto& suits) {
    return column && *column < first.cells.size() && suits(first.cells[*column]) ? column
                                                                                 : std::nullopt;
  };
  Columns columns;
  columns.shape =
      holding(find_column(header, "shape inputshape tensorshape dims dimensions"), parse_shape)
          .value_or(columns.shape);
  const auto type = find_column(header, "type dtype datatype inputtype elementtype precision");
  const bool last_is_type = parse_element_type(first.cells.back()).has_value();
  columns.type = last_is_type ? holding(type, parse_element_type) : type;

  // In the usual layout the first column numbers the rows or names the model.
  const auto name = find_column(header, "name inputname tensorname");
  const bool second_is_taken = columns.shape == 1 || columns.type == 1U;
  const bool second_is_titled = find_column(header, "inputname tensorname input tensor") == 1U;
  if (second_is_taken || !second_is_titled) columns.name = name.value_or(second_is_taken ? 0 : 1);
  return columns;
}

SpecRow read_row(const CsvRow& row, const Columns& columns) {
  const size_t type_column = columns.type.value_or(row.cells.size() - 1);
  if (std::max({columns.name, columns.shape, type_column}) >= row.cells.size() ||
      type_column == columns.shape) {
    throw InputError("it needs a name, a shape and a type, but has " +
                     plural(std::ssize(row.cells), "cell"));
  }
  for (const size_t column : {columns.name, columns.shape, type_column})
    check_utf8(row.cells[column], "the text");
  const std::string& name = row.cells[columns.name];
  const auto shape = parse_shape(row.cells[columns.shape]);
  const auto type = parse_element_type(row.cells[type_column]);
  if (name.empty()) throw InputError("the name is empty");
  if (!shape)
    throw InputError(quote(row.cells[columns.shape]) +
                     " is not a shape; write it as in \"[1,39]\"");
  if (!type) {
    throw InputError(
        quote(row.cells[type_column]) +
        " is not a type; give float16, float32, float64, int8 to int64, uint8 to uint64 or bool");
  }
  check_shape_limits(*shape, "the shape");
  return {"", name, *shape, *type};
}

// The header is the widest row before the data, or one that names the shapes.
RowKind kind_of_row(const CsvRow& row, const std::optional<CsvRow>& header) {
  if (holds_data(row)) return RowKind::data;
  if (row.cells.size() <= 2) return RowKind::note;
  if (header && find_column(*header, "shape") && find_column(*header, "type")) return RowKind::data;
  const bool is_likelier =
      !header || row.cells.size() >= header->cells.size() || find_column(row, "shape");
  return is_likelier ? RowKind::likely_header : RowKind::note;
}

std::vector<SpecRow> read_rows(std::string_view bytes, const std::string& file) {
  if (bytes.size() > max_spec_bytes) throw InputError("it is past the limit of 16 MB");
  if (bytes.starts_with(zip_magic)) throw InputError("it is a workbook; save it as CSV");
  const auto [header, rows] = read_table_head(parse_csv(bytes), kind_of_row);
  const Columns columns = header && !rows.empty() ? find_columns(*header, rows.front()) : Columns{};
  std::vector<SpecRow> spec;
  std::set<std::string> names;
  for (const CsvRow& row : rows) {
    if (is_comment(row) || (header && row.cells == header->cells)) continue;
    const std::string line = fmt::format("line {}", row.line);
    at_place(line, [&] {
      spec.push_back(read_row(row, columns));
      if (!names.insert(spec.back().name).second)
        throw InputError(quote(spec.back().name) + " has a row already");
    });
    spec.back().where = line + " of " + quote(file);
  }
  if (spec.empty())
    throw InputError("it has no row with a name, a shape such as \"[1,39]\" and a type");
  return spec;
}

}  // namespace

std::vector<SpecRow> parse_input_spec(std::string_view bytes, const std::string& file) {
  return using_file(file, [&] { return read_rows(bytes, file); });
}

}  // namespace infermeter
