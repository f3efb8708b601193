#pragma once

#include <optional>
#include <string>
#include <vector>

namespace infermeter {

/// Reads a column of positive numbers as a spreadsheet shows them, with either decimal mark and
/// with thousands set apart.
class WrittenNumbers {
 public:
  /// The whole column, and the separator of its file, show what `1,250` or `1.250` means.
  WrittenNumbers(const std::vector<std::string>& column, char separator);

  /// Nothing for a cell that is no number. Throws InputError for one that could be either of two.
  std::optional<double> read(const std::string& cell) const;

 private:
  std::optional<char> mark_;  // the decimal one
  bool trusts_points_ = true;
  bool trusts_commas_ = false;
};

}  // namespace infermeter
