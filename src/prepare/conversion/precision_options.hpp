#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/precision.hpp"
#include "graph/precision/int8_gain.hpp"
#include "graph/precision/ranges.hpp"
#include "inputs/dataset/data_set.hpp"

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

  /// Whether int8 would have nothing but generated inputs to go by.
  bool lacks_calibration() const { return calibration.data.empty() && int8_kind != "dynamic"; }
  /// Throws InputError if so, for a command that writes a file which someone might deploy.
  void require_calibration() const;
  /// The error above which a row of that precision is flagged.
  double error_limit(Precision precision, bool was_converted) const;
  /// Text that differs whenever a conversion would, the data aside.
  std::string fingerprint() const;
};

}  // namespace infermeter
