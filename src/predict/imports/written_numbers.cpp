#include "predict/imports/written_numbers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

std::optional<double> parse_with_mark(const std::string& cell, char mark) {
  const size_t end = std::min(cell.find(mark), cell.size());
  const std::string whole =
      replace_all(replace_all(cell.substr(0, end), "\u202F", " "), "\u2019", "'");
  const std::vector<std::string> groups = split(whole, mark == '.' ? ", '" : ". '");
  const auto is_thousands = [](const std::string& group) {
    return group.size() == 3 && parse_int(group);
  };
  const std::string& first = groups.front();
  const bool is_grouped = !first.empty() && first.size() <= 3 && !first.starts_with('0') &&
                          std::all_of(groups.begin() + 1, groups.end(), is_thousands);
  if (groups.size() > 1 && !is_grouped) return std::nullopt;
  return parse_double(join(groups, "") + (end < cell.size() ? "." + cell.substr(end + 1) : ""));
}

}  // namespace

WrittenNumbers::WrittenNumbers(const std::vector<std::string>& column, char separator) {
  bool needs_point = false;
  bool needs_comma = false;
  bool has_whole = false;
  for (const std::string& cell : column) {
    const auto by_point = parse_with_mark(cell, '.');
    const auto by_comma = parse_with_mark(cell, ',');
    needs_point = needs_point || (by_point && !by_comma);
    needs_comma = needs_comma || (by_comma && !by_point);
    has_whole = has_whole || (by_point && by_point == by_comma);
  }
  if (needs_point != needs_comma) mark_ = needs_point ? '.' : ',';
  // Semicolons come with decimal commas. Beside a whole number, three digits may be thousands.
  trusts_points_ = !needs_comma && (separator != ';' || !has_whole);
  trusts_commas_ = !needs_point && separator == ';' && !has_whole;
}

std::optional<double> WrittenNumbers::read(const std::string& cell) const {
  const auto by_point = parse_with_mark(cell, '.');
  const auto by_comma = parse_with_mark(cell, ',');
  if (!by_point || !by_comma || cell.find_first_of(".,") == std::string::npos)
    return by_point ? by_point : by_comma;
  if (mark_) return *mark_ == '.' ? by_point : by_comma;
  if (trusts_points_ && contains(cell, ".")) return by_point;
  if (trusts_commas_ && contains(cell, ",")) return by_comma;
  const auto [less, more] = std::minmax(*by_point, *by_comma);
  throw InputError(fmt::format(
      "{} could be {} or {}; write it with no thousands separator, or with a fourth decimal",
      quote(cell), less, more));
}

}  // namespace infermeter
