#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/tensor.hpp"

namespace infermeter {

/// What one value of a model held over any number of runs, in a fixed amount of memory. Only
/// float32 elements are counted.
struct ValueSummary {
  static constexpr int bins = 8192;

  ElementType type = ElementType::undefined;
  Shape shape;      ///< in the last run
  double low = 0;   ///< the least finite element, or 0 if that is less
  double high = 0;  ///< the greatest, likewise
  bool has_non_finite = false;
  double zeros = 0;
  /// Of the other elements, in equal bins from -reach to reach. The reach is a power of two, so
  /// that whole bins merge when it grows.
  std::vector<double> counts;
  double reach = 0;

  /// Without `with_counts` only the extremes are kept, which takes no memory.
  void add(const Tensor& tensor, bool with_counts = true);
  double magnitude() const { return high > -low ? high : -low; }
  double bin_width() const { return 2 * reach / bins; }
};

using ValueSummaries = std::map<std::string, ValueSummary>;

/// For passing summaries between processes in a pack.
TensorMap pack_summaries(const ValueSummaries& summaries);
ValueSummaries unpack_summaries(const TensorMap& tensors);

}  // namespace infermeter
