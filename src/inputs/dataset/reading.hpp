#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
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

/// `cannot use 'file': cause`.
std::string about_file(const Path& path, std::string_view cause);

/// Runs `action`, and names the file in any InputError that it throws.
template <class Action>
auto using_file(const Path& path, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(about_file(path, error.what()));
  }
}

}  // namespace infermeter
