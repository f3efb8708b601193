#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "cli/command.hpp"

namespace infermeter {

// Readers for the values of flags. They throw BadValue.

int64_t read_count(Text text, int64_t least, int64_t most);
Seconds read_seconds(Text text);
/// Milliseconds, or a time such as `500us` or `0.2s`.
double read_latency_ms(Text text);
/// `5%` or `0.05`.
double read_share(Text text);
/// `512M` or `4G`.
double read_bytes(Text text);
/// Splits `NAME=VALUE` at its last `=`, since a model's names can hold any character.
std::pair<std::string, std::string> read_named(Text text, Text example);

/// One of the words of a comma list, in any letter case. Throws InputError, naming `what`.
std::string read_choice(Text what, Text text, std::string_view choices);

// What a flag does with its value. Each keeps a reference to its target.

inline auto into(auto& target) {
  return [&target](Text text) { target = text; };
}
inline auto into(auto& target, const auto& read) {
  return [&target, read](Text text) { target = read(text); };
}
inline auto count_into(auto& target, int64_t least, int64_t most) {
  return into(target, [=](Text text) { return read_count(text, least, most); });
}
/// `what` is as for `read_choice`.
inline auto choice_into(auto& target, const char* what, std::string_view choices) {
  return into(target, [what, words = std::string(choices)](Text text) {
    return read_choice(what, text, words);
  });
}
inline auto onto(std::vector<std::string>& list) {
  return [&list](Text text) { list.push_back(text); };
}
inline auto turn_on(bool& setting) {
  return [&setting](Text) { setting = true; };
}

}  // namespace infermeter
