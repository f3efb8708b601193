#include "lines.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace infermeter::can {
namespace {

// Even, so that no UTF-16 unit is split. It is also the longest line.
constexpr size_t piece_bytes = size_t{256} << 10U;
constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

// A log is ASCII, so UTF-16 without a mark shows by the zero half of its first character.
std::string_view utf16_mark(std::string_view start) {
  if (start.size() < 2) return {};
  if (start.starts_with("\xFF\xFE") || start[1] == '\0') return "\xFF\xFE";
  if (start.starts_with("\xFE\xFF") || start[0] == '\0') return "\xFE\xFF";
  return {};
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer, deaf to interrupts.
Lines::Lines(const Path& path)
    : name_(quote(path.string())), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!file_) throw InputError(fmt::format("cannot read {}: {}", name_, errno_text()));
}

std::optional<std::string_view> Lines::next() {
  for (;;) {
    const std::string_view rest = std::string_view(text_).substr(at_);
    const size_t size =
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin();
    if (size > piece_bytes) {
      throw InputError(fmt::format("{}, line {}: it is far too long for a row of a CAN log", name_,
                                   number_ + 1));
    }
    // The character after the ending tells CRLF from CR.
    if (size + 1 >= rest.size() && !ended_) {
      refill();
      continue;
    }
    if (rest.empty()) return std::nullopt;
    at_ += std::min(rest.size(), size + (rest.substr(size).starts_with("\r\n") ? 2 : 1));
    ++number_;
    std::string_view line = rest.substr(0, size);
    if (line.starts_with(utf8_mark)) line.remove_prefix(utf8_mark.size());
    return line;
  }
}

std::string Lines::read_piece() {
  std::string piece(piece_bytes, '\0');
  size_t size = 0;
  while (size < piece.size() && !ended_) {
    throw_if_interrupted();
    pollfd input{.fd = file_.get(), .events = POLLIN};
    if (poll(&input, 1, 100) <= 0) continue;
    const ssize_t got = read(file_.get(), &piece[size], piece.size() - size);
    if (got < 0 && errno != EAGAIN && errno != EINTR) {
      throw InputError(fmt::format("cannot read {}: {}", name_, errno_text()));
    }
    ended_ = got == 0;
    if (got > 0) size += static_cast<size_t>(got);
  }
  piece.resize(size);
  return piece;
}

void Lines::refill() {
  const std::string piece = read_piece();
  if (!utf16_mark_) utf16_mark_ = utf16_mark(piece);
  text_.erase(0, std::exchange(at_, 0));
  if (utf16_mark_->empty()) {
    text_ += piece;
  } else {
    text_ += decode_text(std::string(*utf16_mark_) + piece);
  }
}

}  // namespace infermeter::can
