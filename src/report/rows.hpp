#pragma once

// What `-v` and Markdown both show of a result. Rows are numbered from 1, and those that
// have not started are left out.

#include <span>
#include <string>
#include <vector>

#include "report/grid.hpp"
#include "report/messages.hpp"
#include "result/record.hpp"

namespace infermeter {

struct ResultView {
  std::vector<std::string> answer;   ///< which comes first; of `compare`, it has every verdict
  std::vector<std::string> heading;  ///< what all rows share, and the machine
  Column numbers;
  Grid labels;                        ///< the settings that differ between rows
  Grid headline;                      ///< median, interval, throughput, error and mark
  Grid details;                       ///< spread, tails, start-up and memory
  Grid extras;                        ///< the figures that only some commands or back ends give
  Grid classes;                       ///< with lines of its own
  std::vector<std::string> findings;  ///< where throughput levels off
  std::vector<std::string> notes;     ///< the inputs and outputs, and what was done to the model
  Messages failures;
  Messages warnings;
  Messages routine;  ///< the warnings that are only notes
};

ResultView view_of(const Result& result);

/// The view's notes alone.
std::vector<std::string> notes_on_rows(const Result& result);
std::vector<size_t> started_rows(const Result& result);
/// `best`, `speed only` and the like, and `!` for a row with warnings.
Column marks_column(const Result& result, std::span<const size_t> rows);
/// Whether its outputs are unchecked, and no warning says why.
bool is_quietly_unchecked(const Record& record);
/// Whether a search found that it breaks a limit.
bool is_ruled_out(const Record& record);

/// `gate passed (--max-slowdown 5%): ` and the reason.
std::string describe_gate(const Gate& gate);
/// `1x3x224x224 (guessed)`, with `batch` for the batch if it is given.
std::string describe_sizes(const InputRecord& input, std::string_view batch = {});
/// `float32 1x3x224x224 (guessed), random, 0 to 1`, with `batch` for the batch if it is given.
std::string describe_feed(const InputRecord& input, std::string_view batch = {});
/// `output 'y': float32 1x1000`, with `B` for the first size that is `batch`.
std::string describe_output(const OutputRecord& output, std::optional<int64_t> batch = {});
/// `2 processors`, with the quota where that is less.
std::string describe_processors(const Environment& machine);
/// The processor, their number, and the runtimes' versions.
std::string describe_environment(const Environment& machine);

}  // namespace infermeter
