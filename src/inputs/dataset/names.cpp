#include "inputs/dataset/names.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

std::string mapped(std::string_view text, unsigned options) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return std::string(text);
  utf8proc_uint8_t* result = nullptr;
  const auto length = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &result,
      static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(result, std::free);
  return length < 0 ? std::string(text) : std::string(result, result + length);
}

// From the closest to the loosest.
std::array<std::string, 3> spellings_of(std::string_view name) {
  const std::string loose = folded(replace_all(name, "_", " "));
  return {key_of(name), loose, folded(name.substr(0, name.find_first_of(" ,\t")))};
}

// As in `0 cat` and `1: dog`. Empty where the lines are not numbered.
std::vector<std::string> without_line_numbers(const std::vector<std::string>& names) {
  std::vector<std::string> bare;
  for (const std::string& name : names) {
    const size_t end = name.find_first_not_of(decimal_digits);
    const size_t start = name.find_first_not_of(" \t:,;", end);
    if (start == end || start == std::string::npos ||
        parse_int(name.substr(0, end)) != std::ssize(bare))
      return {};
    bare.push_back(name.substr(start));
  }
  return bare;
}

}  // namespace

std::string composed(std::string_view text) { return mapped(text, 0); }

std::string folded(std::string_view text) {
  return lower(one_line(mapped(text, UTF8PROC_CASEFOLD)));
}

std::string key_of(std::string_view text) {
  if (const auto whole = parse_int(text)) return std::to_string(*whole);
  if (const auto number = parse_double(text);
      number && contains(text, ".") && std::abs(*number) < 0x1p53 && *number == std::floor(*number))
    return std::to_string(std::llround(*number));
  const std::string word = lower(text);
  if (word == "true" || word == "false") return word == "true" ? "1" : "0";
  return composed(trim(text));
}

std::string text_at(const Tensor& tensor, int64_t index) {
  if (tensor.type == ElementType::string) return tensor.strings[index];
  return is_floating(tensor.type) ? fmt::format("{}", value_at(tensor, index))
                                  : std::to_string(int_at(tensor, index));
}

NumberedName::NumberedName(std::string_view name) {
  while (!name.empty()) {
    const size_t length = std::min(name.find_first_not_of(decimal_digits), name.size());
    pattern += length > 0 ? '0' : name.front();
    if (length > 0) numbers.push_back(parse_double(name.substr(0, length)).value_or(0));
    name.remove_prefix(std::max<size_t>(length, 1));
  }
}

bool has_image_extension(std::string_view name) {
  constexpr auto extensions =
      std::to_array<std::string_view>({".png", ".jpg", ".jpeg", ".jpe", ".jfif"});
  return has(extensions, lower(name.substr(std::min(name.rfind('.'), name.size()))));
}

ClassList::ClassList(std::vector<std::string> names, std::vector<std::string> lines)
    : names_(std::move(names)), lines_(std::move(lines)) {
  for (const std::string& line : lines_)
    line_places_.emplace(spellings_of(line)[1], std::ssize(line_places_));
  for (int64_t place = 0; place < size(); ++place) {
    const auto spellings = spellings_of(names_[place]);
    for (size_t level = 0; level < spellings.size(); ++level) {
      const auto [entry, is_new] = places_.try_emplace({level, spellings.at(level)}, place);
      if (!is_new) entry->second.reset();
    }
  }
}

bool ClassList::has_words() const {
  return std::ranges::any_of(names_,
                             [](const std::string& name) { return !parse_int(key_of(name)); });
}

std::optional<int64_t> ClassList::find(std::string_view name) const {
  const auto [key, loose, first_word] = spellings_of(name);
  if (line_places_.contains(loose)) return line_places_.at(loose);
  // `sea` must not find `sea lion`, nor `3` find `3 stars`.
  const bool is_code =
      name.find_first_of(decimal_digits) != std::string_view::npos && !parse_double(name);
  const std::array wanted = {key, loose, folded(name)};
  for (size_t level = 0; level < (is_code ? 3U : 2U); ++level) {
    const auto found = places_.find({level, wanted.at(level)});
    if (found != places_.end()) return found->second;
  }
  return std::nullopt;
}

ClassList ClassList::as_spelled_in(const std::vector<std::string>& labels) const {
  const auto is_line = [&](const std::string& label) {
    return line_places_.contains(spellings_of(label)[1]);
  };
  return std::ranges::any_of(labels, is_line) ? ClassList(lines_) : *this;
}

ClassList parse_class_list(std::string_view bytes) {
  const std::string text = decode_text(bytes);
  check_utf8_lines(text);
  std::vector<std::string> names;
  for (const std::string& line : split(text, "\r\n")) {
    std::string_view name = trim(line);
    if (name.size() > 1 && name.starts_with('"') && name.ends_with('"'))
      name = name.substr(1, name.size() - 2);
    if (!name.empty()) names.emplace_back(name);
  }
  if (names.size() < 2)
    throw InputError("it names fewer than two classes; put each name on a line of its own");
  std::vector<std::string> bare = without_line_numbers(names);
  return bare.empty() ? ClassList(std::move(names)) : ClassList(std::move(bare), std::move(names));
}

}  // namespace infermeter
