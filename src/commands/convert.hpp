#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inputs/input_options.hpp"
#include "measure/runtimes.hpp"
#include "prepare/options.hpp"
#include "result/warning.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

struct SavedConversion {
  Model model;
  std::vector<std::string> changes;
  Warnings warnings;
  std::optional<PrecisionChange> precision{};
  std::optional<double> error{};  ///< of a change of precision, on the worst of the checked calls
  Likeness likeness{};
};

struct ConversionTarget {
  std::optional<int64_t> batch;  ///< or `open_batch`; nothing to leave it
  /// Its precision is unset to leave that. Its back end and device choose the form of int8.
  Case point{.backend = default_backend};
};

/// The model at another batch or precision. The result has been run beside the original, and is a
/// drop-in for it unless `options` force it. Throws InputError, UnsupportedError or RunError.
SavedConversion convert_model(Runtimes& runtimes, ModelSource& source, const SweepOptions& options,
                              const InputOptions& inputs, ConversionTarget target);

}  // namespace infermeter
