#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/merged.hpp"

namespace infermeter {

/// One thing in which rows may differ. Both lists go by row, and hold printable text.
struct RowSetting {
  std::string name;
  std::vector<std::string> values{};   ///< `2`
  std::vector<std::string> phrases{};  ///< `2 threads`
};

/// Names rows in words, by as few of their settings as will do.
class Labels {
 public:
  explicit Labels(const Merged& merged);

  /// The machine, the profile, the model, its dimensions and each axis.
  const std::vector<RowSetting>& settings() const { return settings_; }
  /// For each of the rows, what sets it apart from the others: `ort, 2 threads`.
  std::vector<std::string> tell_apart(std::span<const size_t> rows) const;
  /// Their model, and whatever else they share that not every row of the page does.
  std::string shared_by(std::span<const size_t> rows) const;
  std::string of(size_t row) const { return shared_by({&row, 1}); }

 private:
  const Merged& merged_;
  std::vector<RowSetting> settings_;
  std::vector<bool> worth_saying_;  // by setting
};

}  // namespace infermeter
