#pragma once

#include <vector>

#include "inputs/input_options.hpp"
#include "predict/predictor.hpp"
#include "result/axes.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

/// Predicts any number of models with the settings of some profiles.
class PredictJob {
 public:
  /// The profiles must outlive it. The axes choose among their settings; `batch` is the model's.
  /// Throws InputError, listing what there is, for a value that no setting has.
  PredictJob(const std::vector<DeviceProfile>& profiles, AxisValues axes, DimValues dims,
             ShapeValues shapes = {});

  struct Row {
    Record record;
    const Predictor* predictor;
    Precision own = Precision::unset;  ///< the model's
  };
  /// One row for each size and setting. Without a precision among the axes, a profile gives the
  /// model's own where it has that, and else all of its own. Throws InputError.
  std::vector<Row> predict(const ModelSource& source, InputOptions inputs) const;

  /// The one row of a model that could not be read.
  std::vector<Row> refuse(const std::string& name, const std::string& reason) const;

 private:
  std::vector<const Predictor*> predictors_for(const ModelSource& source) const;

  AxisValues axes_;
  DimValues dims_;
  ShapeValues shapes_;
  std::vector<Predictor> predictors_;
};

/// Gives each prediction the limit, and sorts the rows by their verdicts and then by their times.
void judge_by_limit(std::vector<PredictJob::Row>& rows, double max_latency_ms);

}  // namespace infermeter
