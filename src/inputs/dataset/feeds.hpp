#pragma once

#include <optional>
#include <vector>

#include "inputs/dataset/fit.hpp"
#include "inputs/dataset/reading.hpp"
#include "inputs/dataset/value_converter.hpp"

namespace infermeter {

/// An array that feeds one of a model's inputs.
struct ArrayFeed {
  Array array;
  SampleFit fit;
  ValueConverter converter;
  bool serves_all = false;  ///< it has no sample axis, and goes with every sample of the others

  Tensor read(std::span<const int64_t> indices) const;
  /// The same for numbers, written to `to`.
  void read_into(std::span<const int64_t> indices, char* to) const;
};

/// Gives each member to its input and checks every value. All the feeds have the same number of
/// samples, which is `count` if they can be read so. Throws InputError.
std::vector<ArrayFeed> make_feeds(const std::vector<Member>& members, std::optional<int64_t> count,
                                  Reading& reading);

}  // namespace infermeter
