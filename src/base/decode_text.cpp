#include "base/decode_text.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

template <class Unit>
std::basic_string<Unit> code_units(std::string_view bytes) {
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
  bytes.copy(reinterpret_cast<char*>(units.data()), units.size() * sizeof(Unit));
  return units;
}

// Most text is nearly all ASCII, which is passed over a block at a time.
size_t find_not_utf8(std::string_view text) {
  std::array<uint64_t, 8> words{};
  for (size_t at = 0; at < text.size();) {
    size_t end = std::min(at + sizeof words, text.size());
    if (end - at == sizeof words) {
      std::memcpy(words.data(), &text[at], sizeof words);
      uint64_t bits = 0;
      for (const uint64_t word : words) bits |= word;
      if ((bits & 0x8080808080808080U) == 0) {
        at = end;
        continue;
      }
    }
    while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;
    const size_t fault = utf8::find_invalid(text.substr(at, end - at));
    if (fault != std::string_view::npos) return at + fault;
    at = end;
  }
  return std::string_view::npos;
}

}  // namespace

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(utf8::starts_with_bom(text) ? sizeof utf8::bom : 0);
}

bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

std::string decode_text(std::string_view bytes) try {
  if (!is_utf16(bytes)) return std::string(without_byte_order_mark(bytes));
  std::u16string units = code_units<char16_t>(bytes);
  if (units.front() != u'\uFEFF') {
    for (char16_t& unit : units) unit = std::rotl<uint16_t>(unit, 8);
  }
  return utf8::utf16to8(std::u16string_view(units).substr(1));
} catch (const utf8::exception&) {
  throw InputError("its UTF-16 text is damaged; save the file again, as UTF-8");
}

std::string from_utf32(std::string_view bytes) try {
  return utf8::utf32to8(code_units<char32_t>(bytes));
} catch (const utf8::exception&) {
  throw InputError("its text is not valid Unicode; save the file again");
}

bool is_utf8(std::string_view text) { return find_not_utf8(text) == std::string_view::npos; }

void check_utf8(std::string_view text, std::string_view what) {
  if (!is_utf8(text)) throw InputError(fmt::format("{} {} {}", what, quote(text), not_utf8));
}

void check_utf8_lines(std::string_view text) {
  const size_t at = find_not_utf8(text);
  if (at == std::string_view::npos) return;
  throw InputError(fmt::format("line {} is not UTF-8; save the file as UTF-8",
                               std::ranges::count(text.substr(0, at), '\n') + 1));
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
