#pragma once

#include <memory>
#include <optional>

#include "prepare/conversion/converter.hpp"
#include "prepare/workload/workload_builder.hpp"

namespace infermeter {

/// One model at other precisions, for any batch. The batch is opened first and then the precision
/// is changed, so that one calibration, at the model's own batch, serves a whole sweep.
class Variants {
 public:
  /// `data` may be null. Runs nothing.
  Variants(Runtimes& runtimes, WorkloadBuilder& builder, const PrecisionOptions& options,
           const DataSet* data, StateLinks state);

  /// With `open_batch` as the target's batch, the result takes any. Throws what Converter throws.
  Converted convert(Case target);

 private:
  Runtimes& runtimes_;
  WorkloadBuilder& builder_;
  const PrecisionOptions& options_;
  const DataSet* data_;
  StateLinks state_;
  std::unique_ptr<Converter> as_it_is_;
  std::unique_ptr<Converter> opened_;
};

}  // namespace infermeter
