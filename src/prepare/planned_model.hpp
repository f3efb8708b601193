#pragma once

#include <exception>
#include <optional>
#include <string>

#include "prepare/artifacts.hpp"
#include "prepare/conversion/converter.hpp"
#include "prepare/options.hpp"
#include "prepare/scoring/evaluation.hpp"
#include "result/warning.hpp"

namespace infermeter {

/// A model with its inputs and its data, or why it cannot be fed. Its parts refer to one another.
class PlannedModel {
 public:
  /// All three must outlive it.
  PlannedModel(Runtimes& runtimes, const SweepOptions& options, ModelSource& model)
      : source(&model),
        stager(runtimes.scratch(),
               [this]() -> const WeightFile& { return source->weights(runtimes_.scratch()); }),
        runtimes_(runtimes),
        options_(options) {}
  PlannedModel(const PlannedModel&) = delete;
  PlannedModel& operator=(const PlannedModel&) = delete;

  /// Opens the data that the options name, and plans the inputs. Where no `--inputs` say otherwise,
  /// the data's first samples are what is timed. Throws InputError.
  void plan(InputOptions inputs);
  /// The model at the target's precision and batch; with `open_batch`, it takes any. The batch is
  /// opened first, so that one calibration serves a whole sweep. With `stays_open`, it will be
  /// saved with any open batch that it has. Throws what Converter throws.
  Converted convert(Case target, Compilers compilers, bool stays_open);

  ModelSource* source;
  const Artifact* artifact = nullptr;  ///< what runs in place of the source
  ModelSource* original = nullptr;     ///< what --source names, to judge a ready-made file against
  std::optional<DataSet> data;
  std::optional<DataSet> calibration;
  std::optional<WorkloadBuilder> builder;
  std::optional<Evaluation> evaluation;
  std::exception_ptr failure;
  std::string inputs_fingerprint;
  std::string calibration_fingerprint;
  Warnings warnings;
  /// For the converted variants of the source.
  Stager stager;

 private:
  /// An optional input that the user gives values for becomes a plain one.
  void open_data_sets(InputOptions& inputs);
  const DataSet* samples() const { return calibration ? &*calibration : (data ? &*data : nullptr); }

  Runtimes& runtimes_;
  const SweepOptions& options_;
  std::optional<Converter> as_it_is_;
  std::optional<Converter> opened_;
};

}  // namespace infermeter
