#pragma once

#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "prepare/planned_model.hpp"

namespace infermeter {

/// Turns a sweep's options into rows. It reads every file and checks every name, so that bad input
/// shows before anything is measured.
class SweepPlan {
 public:
  /// Throws InputError.
  SweepPlan(Runtimes& runtimes, SweepOptions options);
  SweepPlan(const SweepPlan&) = delete;
  SweepPlan& operator=(const SweepPlan&) = delete;

  Runtimes& runtimes() const { return runtimes_; }
  const SweepOptions& options() const { return options_; }
  /// It takes effect for the conversions that are still to come.
  void set_max_drop(std::optional<double> share) { options_.precision.max_drop = share; }

  struct Row {
    Case point;  ///< with the defaults filled in
    PlannedModel* model;
    std::string fingerprint;
  };

  /// Model by model, each with the same cases in the same order.
  const std::vector<Row>& rows() const { return rows_; }
  /// A row before anything has run.
  Record blank_record(size_t row) const;
  /// Every file that the sweep reads.
  const std::vector<Path>& files() const { return files_; }

 private:
  // What one name on the command line leads to.
  struct Source {
    std::optional<ModelSource> model;
    std::optional<Artifact> artifact;
    std::exception_ptr failure;  // of an artifact whose runtime or device is missing
  };

  std::vector<std::string> choose_backends();
  Case with_defaults(Case point) const;
  Source& source_for(const Case& point);
  ModelSource* original_for(const Case& point);
  std::string fingerprint(const Case& point, PlannedModel& model);
  Digests digests_of(const Case& point, PlannedModel& model);
  void watch(const std::string& owner, const std::vector<Path>& files);
  void add_row(Case point, size_t cases);
  /// `twin` is the other side of its comparison.
  PlannedModel& plan_model(const Case& point, const Case* twin = nullptr);
  void plan_pair(const Case& a, const Case& b);

  Runtimes& runtimes_;
  SweepOptions options_;
  std::map<std::string, Source> sources_;
  std::map<std::string, ModelSource> originals_;
  std::map<int64_t, InputOptions> inputs_;
  std::map<std::tuple<const Source*, int64_t, decltype(Case::dims), decltype(Case::shapes)>,
           PlannedModel>
      models_;
  std::vector<Row> rows_;
  std::vector<Digests> digests_;  // by row
  std::vector<Path> files_;
};

}  // namespace infermeter
