#pragma once

#include <optional>
#include <span>
#include <vector>

#include "predict/operations.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// Finds the operation that each kernel of a profiled run stands for: the one that leads it, where
/// several were fused. Kernels and operations go by their index, and both must outlive it.
/// `attribute_nodes` answers the reverse, which kernel holds each node. It names no leader, and
/// does not say which operation a change of layout serves.
class Tracer {
 public:
  using Place = std::optional<size_t>;

  /// The kernels are in the order of execution, of a model that ran under tagged names.
  Tracer(const Graph& tagged, const Operations& operations, std::span<const Kernel> kernels);

  /// Whether the runtime added it, to change a layout.
  bool is_reorder(size_t kernel) const;
  /// The operation whose input a reorder is; nothing for an output of the model.
  Place served_by(size_t kernel) const;
  /// The operations that a kernel does; none when it leads to no operation.
  std::vector<size_t> sharers(size_t kernel) const;
  /// Its operation, or else that of the nearest kernel that has one.
  Place place_of(size_t kernel) const;

 private:
  void put(size_t kernel, Place place);
  void find_windows();
  bool fits(const Kernel& kernel, const std::string& value) const;
  Place by_kinship(size_t kernel) const;
  Place leader(const Kernel& kernel, size_t operation) const;
  Place untaken_maker(const std::string& value) const;
  Place product_before(size_t operation) const;
  bool is_after_product(size_t operation) const;

  const Operations& all_;
  std::span<const Kernel> kernels_;
  std::vector<std::vector<size_t>> named_;  // by kernel
  std::vector<Place> places_;               // by kernel
  std::vector<int> taken_;                  // by operation
  /// The kernels that an operation must lie between, as those that are named show.
  std::vector<std::pair<size_t, size_t>> windows_;
};

}  // namespace infermeter
