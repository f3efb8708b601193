#pragma once

#include <exception>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "jobs/setup.hpp"
#include "jobs/sweep.hpp"

namespace infermeter {

/// A model with its inputs, or why it cannot be fed.
struct PlannedModel {
  Subject* subject = nullptr;
  std::optional<Setup> setup;
  std::exception_ptr failure;
  std::string inputs_fingerprint;
};

/// Turns a sweep's options into rows. It reads every file and checks every name, so that bad input
/// shows before anything is measured.
class SweepPlan {
 public:
  /// Throws InputError.
  SweepPlan(Lab& lab, const SweepOptions& options);

  struct Row {
    Case point;  ///< with the defaults filled in
    PlannedModel* model;
    std::string fingerprint;
  };

  /// Model by model, each with the same cases in the same order.
  const std::vector<Row>& rows() const { return rows_; }
  /// Every file that the sweep reads.
  const std::vector<Path>& files() const { return files_; }

 private:
  std::vector<std::string> choose_backends();
  void add_row(Case point, size_t cases);
  PlannedModel& plan_model(const Case& point);

  Lab& lab_;
  const SweepOptions& options_;
  std::map<std::string, Subject> subjects_;
  std::map<int64_t, InputOptions> inputs_;
  std::map<std::tuple<std::string, int64_t, std::map<std::string, int64_t>>, PlannedModel> models_;
  std::vector<Row> rows_;
  std::vector<Path> files_;
};

}  // namespace infermeter
