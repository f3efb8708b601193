#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "inputs/dimension_roles.hpp"
#include "inputs/input_plan.hpp"

namespace infermeter {

/// Sizes for the open dimensions that the user left, by key.
using Guess = std::map<std::string, int64_t>;

/// By input and axis.
using AxisRoles = std::map<std::pair<size_t, size_t>, Role>;

/// How far a shape's size on the batch axis counts as a request for that batch.
enum class BatchClaim {
  none,
  weak,  ///< unless something else says otherwise
  firm,
};

/// The open dimensions of a model's inputs, linked by name, and the sizes that the user gave them.
class Dimensions {
 public:
  /// `plan` holds the batch axes, and `known` the roles that names and places do not tell.
  Dimensions(std::vector<ValueInfo> inputs, const FeedPlan& plan, const AxisRoles& known);

  /// These throw InputError, naming `source`, for a size that the model or another source rules
  /// out.
  void set_named(const std::string& name, int64_t size);
  void set_shape(size_t input, const Shape& shape, const std::string& source, BatchClaim claim);

  int64_t default_batch() const { return batch_ ? batch_->size : weak_batch_.value_or(own_batch_); }
  /// An input's sizes so far, with -1 for those that are still open and for the batch.
  Shape known_shape(size_t input) const;

  /// The dimensions that are left to guess.
  std::map<std::string, Role> open_roles() const;
  Guess first_guess() const;
  /// Sets the shapes of a plan's inputs, at its batch.
  void fill_in(const Guess& guess, FeedPlan& plan) const;

 private:
  struct Setting {
    int64_t size;
    std::string source;
  };

  std::string key_of(size_t input, size_t axis) const;
  void tell_new_tokens_from_context();
  void grow_with_batch(const Guess& guess, FeedPlan& plan) const;
  void set_size(size_t input, size_t axis, int64_t size, const std::string& source,
                BatchClaim claim);
  std::optional<int64_t> derived_size(const std::string& key, const Guess& sizes) const;
  std::optional<int64_t> size_with_role(Role role, const Guess& sizes) const;

  std::vector<ValueInfo> inputs_;
  std::vector<std::optional<size_t>> batch_axes_;
  int64_t own_batch_;
  std::map<std::string, Role> roles_;  // of all open dimensions but the batch
  std::map<std::string, Setting> settings_;
  std::optional<Setting> batch_;
  std::optional<int64_t> weak_batch_;
};

}  // namespace infermeter
