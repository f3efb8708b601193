#pragma once

#include <map>

#include "base/step_file.hpp"
#include "base/value_summary.hpp"
#include "runtime/protocol.hpp"
#include "worker/runtime_log.hpp"

namespace infermeter {

/// Runs a model on many inputs in turn, untimed, to score or calibrate it. State and summaries last
/// from one file of steps to the next.
class StepRunner {
 public:
  explicit StepRunner(RuntimeLog& log) : log_(log) {}

  /// Returns the bytes of outputs that it wrote.
  size_t run(Session& session, const Path& file, const Steps& steps);
  const ValueSummaries& summaries() const { return summaries_; }

 private:
  RuntimeLog& log_;
  std::map<Path, StepReader> readers_;
  std::map<Path, StepWriter> writers_;
  TensorMap carried_;
  ValueSummaries summaries_;
};

}  // namespace infermeter
