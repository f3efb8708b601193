#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/precision.hpp"
#include "graph/precision/int8_gain.hpp"
#include "graph/precision/ranges.hpp"
#include "inputs/dataset/data_set.hpp"
#include "result/likeness.hpp"

namespace infermeter {

/// What the user said about converting to another precision.
struct PrecisionOptions {
  DataRequest calibration;  ///< its `data` is empty when there is none
  std::optional<int64_t> calibration_samples;
  RangeMethod method{"auto"};  ///< `auto` takes whichever gives the least error
  std::string int8_kind = "auto";
  std::string instruction_set;  ///< empty for any
  Int8Costs costs;              ///< of the device that it is for; empty to measure them here
  bool strict = false;
  bool narrow_io = false;
  std::vector<std::string> keep;  ///< nodes or operators to leave in fp32
  std::optional<double> max_error;
  std::optional<double> max_drop;  ///< of top-1 accuracy, as a share of the samples
  std::string scores;              ///< the output that holds the classes; empty to find it
  Likeness likeness_limits;
  std::set<std::string> output_names;  ///< those that the budgets are on; empty for all

  bool has_budget() const { return max_error || max_drop || !likeness_limits.empty(); }
  /// Whether int8 would have nothing but generated inputs to go by.
  bool lacks_calibration() const { return calibration.data.empty() && int8_kind != "dynamic"; }
  /// Throws InputError if so, for a command that writes a file which someone might deploy.
  void require_calibration() const;
  /// The error above which a row of that precision is flagged.
  double error_limit(Precision precision, bool was_converted) const;
  /// Text that differs whenever a conversion would, the data aside.
  std::string fingerprint() const;
  /// The same for how any row's outputs are judged. It is empty by default.
  std::string judging_fingerprint() const;
};

}  // namespace infermeter
