#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/input_options.hpp"
#include "jobs/lab.hpp"
#include "jobs/subject.hpp"

namespace infermeter {

struct Conversion {
  Model model;
  std::vector<std::string> changes;
  std::vector<std::string> warnings;
};

/// The subject at a batch, or at `open_batch`, or as it is. The result has been run beside the
/// original. Throws InputError, UnsupportedError or RunError.
Conversion convert_model(Lab& lab, Subject& subject, const InputOptions& inputs,
                         std::optional<int64_t> batch);

/// Where the weights of `output` go when they stay outside it; nothing when they go inside.
std::optional<Path> weights_path(const Subject& subject, const Path& output);

/// Writes the model, and its weights where `weights_path` says.
void save_conversion(const Conversion& conversion, const Subject& subject, const Path& output);

}  // namespace infermeter
