#include "inputs/dataset/plain_rows.hpp"

#include <utility>

#include "inputs/number_text.hpp"

namespace infermeter {
namespace {

// The text ends in a line's ending, at which every loop here stops.
class PlainReader {
 public:
  PlainReader(std::string_view lines, const PlainFormat& format)
      : at_(lines.data()), end_(lines.data() + lines.size()), format_(format) {}

  size_t bytes_left() const { return end_ - at_; }

  bool read_row(double* numbers, std::string_view* texts) {
    using Kind = PlainFormat::Kind;
    const char separator = format_.separator;
    const fast_float::parse_options style(fast_float::chars_format::general, format_.decimal_mark);
    const PlainFormat::Cell* last = &format_.cells.back();
    for (const PlainFormat::Cell& cell : format_.cells) {
      while (*at_ == ' ') ++at_;
      if (cell.kind == Kind::number) {
        at_ = read_number(at_, end_, style, numbers[cell.slot]);
        if (at_ == nullptr) return false;
      } else if (cell.kind != Kind::blank) {
        const auto text = read_text();
        if (!text || (cell.kind == Kind::text && text->empty())) return false;
        if (cell.kind == Kind::text) texts[cell.slot] = *text;
      }
      if (&cell != last && *at_++ != separator) return false;
    }
    while (*at_ == separator || *at_ == ' ') ++at_;
    const bool has_return = *at_ == '\r';
    if (has_return) ++at_;
    if (at_ == end_ || *at_ != '\n') return has_return;
    ++at_;
    return true;
  }

 private:
  std::optional<std::string_view> read_text() {
    if (*at_ == '[' || *at_ == '(') return std::nullopt;
    const bool is_quoted = *at_ == '"';
    const char* start = at_ += is_quoted ? 1 : 0;
    const char stop = is_quoted ? '"' : format_.separator;
    while (*at_ != stop && *at_ >= ' ' && *at_ <= '~') ++at_;
    const std::string_view text(start, at_);
    if (is_quoted && *at_++ != '"') return std::nullopt;
    return text.starts_with(' ') || text.ends_with(' ') ? std::nullopt : std::optional(text);
  }

  const char* at_;
  const char* end_;
  const PlainFormat& format_;
};

}  // namespace

std::optional<PlainRows> read_plain_rows(std::string_view lines, const PlainFormat& format) {
  if (!lines.ends_with('\n') && !lines.ends_with('\r')) return std::nullopt;
  PlainRows rows;
  size_t room = 0;
  for (PlainReader reader(lines, format); reader.bytes_left() > 0; ++rows.count) {
    if (std::cmp_equal(rows.count, room)) {
      // The rows so far show about how many there are.
      const size_t read = lines.size() - reader.bytes_left();
      room = room < 8 ? room + 1 : room * lines.size() / read * 17 / 16 + 1;
      rows.numbers.resize(room * format.numbers);
      rows.texts.resize(room * format.texts);
    }
    if (!reader.read_row(rows.numbers.data() + rows.count * format.numbers,
                         rows.texts.data() + rows.count * format.texts))
      return std::nullopt;
  }
  rows.numbers.resize(rows.count * format.numbers);
  rows.texts.resize(rows.count * format.texts);
  return rows;
}

}  // namespace infermeter
