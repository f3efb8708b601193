#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "prepare/artifacts.hpp"
#include "prepare/conversion/variants.hpp"
#include "prepare/options.hpp"
#include "prepare/scoring/evaluation.hpp"
#include "result/warning.hpp"

namespace infermeter {

/// A model with its inputs and its data, or why it cannot be fed. Its parts refer to one another.
struct PlannedModel {
  PlannedModel() = default;
  PlannedModel(const PlannedModel&) = delete;
  PlannedModel& operator=(const PlannedModel&) = delete;

  /// Opens the data that `options` name, and plans the inputs. Where no `--inputs` say otherwise,
  /// the data's first samples are what is timed. Throws InputError.
  void plan(Runtimes& runtimes, const SweepOptions& options, InputOptions inputs);

  ModelSource* source = nullptr;
  const Artifact* artifact = nullptr;  ///< what runs in place of the subject
  std::optional<DataSet> data;
  std::optional<DataSet> calibration;
  std::optional<WorkloadBuilder> builder;
  std::optional<Variants> variants;
  std::optional<Evaluation> evaluation;
  std::exception_ptr failure;
  std::string inputs_fingerprint;
  std::string calibration_fingerprint;
  Warnings warnings;
};

}  // namespace infermeter
