#include "prepare/conversion/precision_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "result/record.hpp"

namespace infermeter {

void PrecisionOptions::require_calibration() const {
  if (!lacks_calibration()) return;
  throw InputError(
      "int8 needs --calibration-data, since ranges from generated inputs can ruin a model; for a "
      "file that is good for speed only, pass --force");
}

double PrecisionOptions::error_limit(Precision precision, bool was_converted) const {
  if (max_error) return *max_error;
  // A budget of likeness takes the place of a quantised model's usual limit, and this one only
  // catches a blow-up.
  if (is_quantised(precision) && was_converted && !likeness_limits.empty()) return 10;
  // Classifiers that keep their accuracy show errors up to about these. Two runtimes differ on one
  // int8 file too, since a value that rounds the other way moves by a whole step.
  if (is_quantised(precision)) return was_converted ? 0.15 : 0.05;
  return precision == Precision::bf16 ? 0.05 : default_error_limit;
}

std::string PrecisionOptions::fingerprint() const {
  // The number is that of the rules by which nodes are chosen.
  return fmt::format("3 {} {} {} {} {} {} {} {} {} {}", calibration_samples.value_or(0),
                     method.name, method.percentile, int8_kind, instruction_set, strict, keep,
                     max_error.value_or(-1), max_drop.value_or(-1), scores) +
         judging_fingerprint();
}

std::string PrecisionOptions::judging_fingerprint() const {
  return describe(likeness_limits) + (output_names.empty() ? "" : fmt::format("{}", output_names));
}

}  // namespace infermeter
