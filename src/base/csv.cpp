#include "base/csv.hpp"

#include <algorithm>
#include <map>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr size_t longest_list = 1000;

class Splitter {
 public:
  Splitter(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  std::vector<CsvRow> rows() {
    std::vector<CsvRow> rows;
    for (; !rest_.empty(); ++line_) {
      CsvRow row{line_, {}};
      do {
        row.cells.push_back(cell());
      } while (take(separator_));
      take('\n');
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (!row.cells.empty()) rows.push_back(std::move(row));
    }
    return rows;
  }

  /// The line of a quote that was never closed, or 0.
  int64_t open_quote() const { return open_quote_; }

 private:
  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string quoted() {
    const int64_t first_line = line_;
    std::string text;
    while (!rest_.empty()) {
      const char c = rest_.front();
      rest_.remove_prefix(1);
      if (c == '"' && !take('"')) return text;
      if (c == '\n') ++line_;
      text += c;
    }
    open_quote_ = first_line;
    return text;
  }

  // The length of a bracketed list that starts the rest of the line, or 0.
  size_t list_length() const {
    if (!rest_.starts_with('[') && !rest_.starts_with('(')) return 0;
    const size_t end = rest_.substr(0, longest_list).find_first_of("])\n");
    return end == std::string_view::npos || rest_[end] == '\n' ? 0 : end + 1;
  }

  std::string cell() {
    while (take(' ')) {
    }
    std::string text = take('"') ? quoted() : "";
    const size_t end =
        rest_.find_first_of(std::string{separator_, '\n'}, text.empty() ? list_length() : 0);
    text += rest_.substr(0, end);
    rest_.remove_prefix(std::min(end, rest_.size()));
    return std::string(trim(text));
  }

  std::string_view rest_;
  char separator_;
  int64_t line_ = 1;
  int64_t open_quote_ = 0;
};

// The right separator splits many rows into the same number of cells.
size_t regularity(const std::vector<CsvRow>& rows) {
  std::map<size_t, size_t> cuts_by_width;
  size_t best = 0;
  for (const CsvRow& row : rows)
    best = std::max(best, cuts_by_width[row.cells.size()] += row.cells.size() - 1);
  return best;
}

void drop_blank_columns(std::vector<CsvRow>& rows) {
  std::vector<bool> used;
  for (const CsvRow& row : rows) {
    used.resize(std::max(used.size(), row.cells.size()));
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (!row.cells[column].empty()) used[column] = true;
    }
  }
  for (CsvRow& row : rows) {
    std::vector<std::string> kept;
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (used[column]) kept.push_back(std::move(row.cells[column]));
    }
    row.cells = std::move(kept);
  }
}

}  // namespace

std::vector<CsvRow> parse_csv(std::string_view bytes) {
  std::string text = replace_all(decode_text(bytes), "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  text = replace_all(text, "\u00A0", " ");
  const auto score = [&](char separator) {
    return regularity(
        Splitter(std::string_view(text).substr(0, size_t{1} << 16U), separator).rows());
  };
  Splitter splitter(text, std::ranges::max({',', ';', '\t', '|'}, {}, score));
  std::vector<CsvRow> rows = splitter.rows();
  if (splitter.open_quote() > 0) {
    throw InputError("line " + std::to_string(splitter.open_quote()) +
                     " opens a quote that is never closed");
  }
  drop_blank_columns(rows);
  return rows;
}

}  // namespace infermeter
