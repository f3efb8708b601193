#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lines.hpp"
#include "row.hpp"

namespace infermeter::can {

/// The rows of a CAN log, in flat memory. Either all of them have a time column or none has.
/// Throws InputError, naming the file and the line, for a bad row or a log without rows.
class Log {
 public:
  explicit Log(const Path& path);

  /// The row's text is valid until the next call.
  std::optional<Row> next();
  /// The file's name, quoted for messages.
  const std::string& name() const { return lines_.name(); }

 private:
  struct Line {
    int64_t number = 0;
    std::string text;
  };

  std::optional<std::string_view> split_next_line();
  Row parse(int64_t line) const;

  Lines lines_;
  std::vector<Cell> cells_;
  Layout layout_ = Layout::timed;
  std::vector<Line> first_lines_;  // read ahead, to find the layout
  size_t first_lines_given_ = 0;
};

}  // namespace infermeter::can
