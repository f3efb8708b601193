#pragma once

// Readers for the values of flags. Each throws InputError that names the flag.

#include <cstdint>
#include <string>
#include <utility>

#include "base/clock.hpp"

namespace infermeter {

int64_t read_count(const std::string& flag, const std::string& text, int64_t least, int64_t most);
Seconds read_seconds(const std::string& flag, const std::string& text);
/// `5%` or `0.05`.
double read_share(const std::string& flag, const std::string& text);
/// `512M` or `4G`.
double read_bytes(const std::string& flag, const std::string& text);

/// One of the words of a comma list, in any letter case.
std::string read_choice(const std::string& flag, const std::string& text, std::string_view choices);

/// Splits `NAME=VALUE` at its last `=`, since a model's names can hold any character.
std::pair<std::string, std::string> read_named(const std::string& flag, const std::string& text,
                                               const std::string& example);

}  // namespace infermeter
