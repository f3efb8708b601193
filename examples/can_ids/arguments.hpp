#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace infermeter::can {

struct Arguments {
  std::string command;
  std::vector<std::string> logs;  ///< as many as the command takes
  std::string output;
  std::string attack;  ///< the name of one, or empty for all
  int64_t rows = 100'000;
  int64_t seed = 0;
  std::optional<int64_t> frame_rows;
};

/// Returns nothing after printing help. Throws InputError.
std::optional<Arguments> parse_arguments(int argc, const char* const* argv);

}  // namespace infermeter::can
