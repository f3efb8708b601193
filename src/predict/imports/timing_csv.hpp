#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/precision.hpp"
#include "base/shape.hpp"

namespace infermeter {

/// One line of a table of the user's own timings, as docs/importing.md describes it.
struct TimingLine {
  int64_t line = 0;
  std::string model;  ///< `op:SPEC` for an operator
  double ms = 0;
  Precision precision{};  ///< empty for the model's own
  std::optional<int64_t> threads{};
  int64_t batch = 0;             ///< 0 for the model's own
  std::optional<Shape> shape{};  ///< of the first input
};

/// Never empty. Throws InputError, naming the line.
std::vector<TimingLine> parse_timing_csv(std::string_view bytes);

}  // namespace infermeter
