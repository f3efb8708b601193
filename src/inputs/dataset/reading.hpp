#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/using_file.hpp"
#include "inputs/dataset/data_set.hpp"

namespace infermeter {

/// What the readers of every format share while a data set is opened.
struct Reading {
  const DataRequest& request;
  std::vector<SampleSpec> inputs;  ///< those that the data may feed
  Scratch& scratch;
  std::vector<std::string>& warnings;

  /// The input of that name, by the rules of `--inputs`.
  std::optional<size_t> find(const std::string& name) const;
  /// `'x' (1x28x28), 'mask' (?)`, for messages.
  std::string describe_inputs() const;
};

}  // namespace infermeter
