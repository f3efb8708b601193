#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "result/merged.hpp"

namespace infermeter {

/// One thing in which rows may differ. Both lists go by row.
struct RowSetting {
  std::string name;
  std::vector<std::string> values{};   ///< `2`
  std::vector<std::string> phrases{};  ///< `2 threads`
  bool is_number = false;
  bool is_workload = false;
  std::string unsaid{};          ///< the value that goes without saying: an optional axis's default
  bool is_worth_saying = false;  ///< whether it helps to name a row of the page
};

/// `model.onnx (2)`, for a row of a report in which that name stands for unlike work.
std::string with_variant(const std::string& name, const Record& record);

/// The dimensions, the shapes, each axis as it ran, the GPU flags and the runtime's version.
std::vector<RowSetting> case_settings(const std::vector<Record>& records);

/// Names rows in words, by as few of their settings as will do.
class Labels {
 public:
  explicit Labels(const std::vector<Record>& records);
  explicit Labels(const Merged& merged);

  /// The machine, the profile, the model and the case's settings, in printable text.
  const std::vector<RowSetting>& settings() const { return settings_; }
  /// For each of the rows, what sets it apart from the others: `ort, 2 threads`.
  std::map<size_t, std::string> tell_apart(std::span<const size_t> rows) const;
  /// Their model, and whatever else they share that not every row of the page does.
  std::string shared_by(std::span<const size_t> rows) const;
  std::string of(size_t row) const { return shared_by({&row, 1}); }

 private:
  const Merged* merged_ = nullptr;  // for the names of the rows' files
  std::vector<RowSetting> settings_;
};

struct Wins {
  std::vector<std::pair<std::string, int64_t>> by_setting;  ///< from the one that won most
  int64_t ties = 0;
};

/// How often each setting was the lone winner. Every group must have a winner.
Wins count_wins(std::span<const Rivals> groups, const Labels& labels);

}  // namespace infermeter
