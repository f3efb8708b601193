#pragma once

// Several results as one list of rows, which remember their file and their machine, and all that
// is found by setting them side by side. Reports put these findings in words, and add none.

#include <string>
#include <vector>

#include "result/ranking.hpp"

namespace infermeter {

struct NamedResult {
  std::string name;  ///< of its file; empty for the result of the running command
  Result result;
};

struct Source {
  std::string name;
  std::string command;
  Environment environment;
  size_t first_row = 0;
  size_t rows = 0;
  bool has_verdicts = false;
};

struct Machine {
  std::string name;                        ///< unlike any other's
  std::optional<Environment> environment;  ///< nothing when only a row names the machine
};

struct PredictionPair {
  size_t predicted = 0;  ///< rows, which are the same one after `predict --check`
  size_t measured = 0;
  Estimate measured_ms;
  double error = 0;
  bool is_inside = false;  ///< whether the predicted interval holds the measured time
};

/// What one profile predicted, beside what one machine measured.
struct PredictionCheck {
  std::vector<PredictionPair> pairs;
  /// Whether they were checked on the spot, or the profile's target names the machine's processor
  /// or GPU. If not, a difference may lie between the devices, and be no error of the prediction.
  bool same_device = false;
};

struct Merged {
  /// All rows and warnings. Each row names its machine, unless it is only a prediction.
  Result all;
  std::vector<Source> sources;
  std::vector<size_t> source_of;  ///< by row
  std::vector<Machine> machines;
  std::vector<Comparison> comparisons;
  std::vector<Gate> gates;
  std::vector<Tuning> tunings;
  /// The rows that were ranked against each other. They may span files, and never machines.
  std::vector<Rivals> rivals;
  std::vector<Rank> ranks;
  std::vector<Plateau> plateaus;  ///< each within one file, since two runs of a case are no sweep
  std::vector<TradeOff> trade_offs;
  std::vector<PredictionCheck> checks;
};

/// Rows from different files never count as having run side by side.
Merged merge_results(std::vector<NamedResult> results);

}  // namespace infermeter
