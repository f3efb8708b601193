#include <algorithm>
#include <cctype>
#include <ranges>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/dataset/csv_columns.hpp"

namespace infermeter {
namespace {

// The numbers in each title. It is empty where the titles are not one series.
using Series = std::vector<std::vector<double>>;

Series if_distinct(Series series) {
  return std::set(series.begin(), series.end()).size() == series.size() ? series : Series{};
}

// Each run of digits is a number, as in `row3_col12`.
Series read_digit_runs(const std::vector<std::string>& titles) {
  const std::string pattern = NumberedName(lower(titles.front())).pattern;
  Series series;
  for (const std::string& title : titles) {
    NumberedName name(lower(title));
    if (name.pattern != pattern) return {};
    series.push_back(std::move(name.numbers));
  }
  return if_distinct(std::move(series));
}

// All that differs is one number, which can have a sign and decimals, as in `at-0.5s` and `at2s`.
Series read_lone_numbers(const std::vector<std::string>& titles) {
  const std::string& first = titles.front();
  size_t head = first.size();
  size_t tail = first.size();
  for (const std::string& title : titles) {
    head = std::min<size_t>(head, std::ranges::mismatch(first, title).in1 - first.begin());
    const auto end =
        std::ranges::mismatch(std::views::reverse(first), std::views::reverse(title)).in1;
    tail = std::min<size_t>(tail, end - first.rbegin());
  }
  const auto is_digit = [&](size_t at) {
    return at < first.size() && std::isdigit(static_cast<unsigned char>(first[at])) != 0;
  };
  const auto is_in_number = [&](size_t at) {
    return is_digit(at) || (first[at] == '.' && is_digit(at - 1) && is_digit(at + 1));
  };
  while (head > 0 && is_in_number(head - 1)) --head;
  while (tail > 0 && is_in_number(first.size() - tail)) --tail;
  Series series;
  for (const std::string& title : titles) {
    if (title.size() <= head + tail) return {};
    const std::string middle = title.substr(head, title.size() - head - tail);
    const auto number = parse_double(middle);
    if (!number || middle.find_first_not_of("+-.0123456789") != std::string::npos) return {};
    series.push_back({*number});
  }
  return if_distinct(std::move(series));
}

bool is_monotonic(const Series& series) {
  return !series.empty() &&
         (std::ranges::is_sorted(series) || std::ranges::is_sorted(series, std::greater()));
}

// A grid does not count, since it has many orders that someone could mean.
bool has_no_gap(Series series) {
  std::ranges::sort(series);
  return std::ranges::adjacent_find(series, [](std::vector<double> one, const auto& next) {
           ++one.back();
           return one != next;
         }) == series.end();
}

void sort_columns(const Series& series, Columns& columns) {
  std::map<std::vector<double>, size_t> sorted;
  for (size_t at = 0; at < series.size(); ++at) sorted[series[at]] = columns[at];
  std::ranges::copy(std::views::values(sorted), columns.begin());
}

std::vector<std::string> titles_of(const Table& table, const Columns& columns) {
  return map_list(columns, [&](size_t column) { return table.titles()[column]; });
}

}  // namespace

void order_by_number(const Table& table, Columns& columns) {
  if (!table.titles().empty()) sort_columns(read_digit_runs(titles_of(table, columns)), columns);
}

bool restore_numbered_order(const Table& table, Columns& columns) {
  if (table.titles().empty()) return false;
  const std::vector<std::string> titles = titles_of(table, columns);
  const Series lone = read_lone_numbers(titles);
  const Series runs = read_digit_runs(titles);
  const Series& series = lone.empty() ? runs : lone;
  if (series.empty() || is_monotonic(lone) || is_monotonic(runs)) return false;
  if (!std::ranges::is_sorted(titles) && !has_no_gap(series)) return false;
  sort_columns(series, columns);
  return true;
}

}  // namespace infermeter
