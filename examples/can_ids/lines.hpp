#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace infermeter::can {

/// The lines of a text file or a pipe, in flat memory. The text is UTF-8 or UTF-16, and a line ends
/// in LF, CRLF, CR or the end of the file. Throws InputError and Interrupted.
class Lines {
 public:
  explicit Lines(const Path& path);

  /// The next line, without its ending or a byte-order mark. It is valid until the next call.
  std::optional<std::string_view> next();
  /// Of the line that `next` gave last, from 1.
  int64_t number() const { return number_; }
  /// The file's name, quoted for messages.
  const std::string& name() const { return name_; }

 private:
  std::string read_piece();
  void refill();

  std::string name_;
  Descriptor file_;
  std::optional<std::string_view> utf16_mark_;  // known after the first read; empty for UTF-8
  std::string text_;
  size_t at_ = 0;
  int64_t number_ = 0;
  bool ended_ = false;
};

}  // namespace infermeter::can
