#pragma once

// What the terminal and Markdown both show of a result. Rows are numbered from 1, and those that
// have not started are left out.

#include <string>
#include <vector>

#include "report/grid.hpp"
#include "result/record.hpp"

namespace infermeter {

struct ResultView {
  std::vector<std::string> verdicts;  ///< of `compare` and its gate, which come first
  std::vector<std::string> heading;   ///< what all rows share, and the machine
  Column numbers;
  Grid labels;                        ///< the settings that differ between rows
  Grid headline;                      ///< median, interval, throughput, error and mark
  Grid details;                       ///< spread, tails, start-up and memory
  Grid extras;                        ///< the figures that only some commands or back ends give
  Grid classes;                       ///< with lines of its own
  std::vector<std::string> findings;  ///< what `tune` found, and where throughput levels off
  std::vector<std::string> notes;     ///< the inputs and outputs, and what was done to the model
  std::vector<std::string> failures;
  std::vector<std::string> warnings;
};

ResultView view_of(const Result& result);

/// `float32 1x3x224x224 (guessed), random, 0 to 1`, with `batch` for the batch if it is given.
std::string describe_feed(const InputRecord& input, std::string_view batch = {});
/// `output 'y': float32 1x1000`, with `B` for the first size that is `batch`.
std::string describe_output(const OutputRecord& output, std::optional<int64_t> batch = {});
/// `2 processors`, with the quota where that is less.
std::string describe_processors(const Environment& machine);

}  // namespace infermeter
