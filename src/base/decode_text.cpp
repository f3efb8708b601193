#include "base/decode_text.hpp"

#include <algorithm>
#include <cstdint>

#include "base/error.hpp"

namespace infermeter {
namespace {

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) {
    const uint32_t first = static_cast<unsigned char>(bytes[at]);
    const uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string out;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if (code >= 0xD800 && code < 0xDC00 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
    }
    append_utf8(out, code);
  }
  return out;
}

bool is_utf8(std::string_view bytes) {
  int expected = 0;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (((byte & 0xC0U) == 0x80U) != (expected > 0)) return false;
    expected =
        expected > 0 ? expected - 1 : (byte < 0x80 ? 0 : (byte < 0xE0 ? 1 : (byte < 0xF0 ? 2 : 3)));
  }
  return expected == 0;
}

std::string from_windows_1252(std::string_view bytes) {
  // Only the bytes from 0x80 to 0x9F differ from their Unicode numbers.
  constexpr std::u16string_view high = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
  std::string out;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    append_utf8(out, byte >= 0x80 && byte < 0xA0 ? high[byte - 0x80] : byte);
  }
  return out;
}

}  // namespace

void append_utf8(std::string& out, uint32_t code) {
  const unsigned tail = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
  const unsigned lead = tail == 0 ? 0 : (0xFF80U >> tail) & 0xFFU;
  out += static_cast<char>(lead | code >> (6 * tail));
  for (unsigned left = tail; left > 0; --left) {
    out += static_cast<char>(0x80U | ((code >> (6 * (left - 1))) & 0x3FU));
  }
}

std::string decode_text(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return from_utf16(bytes.substr(2), false);
  if (bytes.starts_with("\xFE\xFF")) return from_utf16(bytes.substr(2), true);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  return is_utf8(bytes) ? std::string(bytes) : from_windows_1252(bytes);
}

void check_json_nesting(std::string_view text, int limit) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++at;
    if (!in_string && (c == ']' || c == '}')) depth = std::max<int64_t>(depth - 1, 0);
    if (!in_string && (c == '[' || c == '{') && ++depth > limit) {
      throw InputError("it nests deeper than the limit of " + std::to_string(limit));
    }
  }
}

}  // namespace infermeter
