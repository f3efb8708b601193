#pragma once

#include <vector>

#include "graph/core/model.hpp"
#include "measure/observer.hpp"
#include "measure/runtimes.hpp"

namespace infermeter {

/// A model and its inputs in scratch files, compiled first where the back end needs that.
class StagedRun {
 public:
  /// `base` has the runtime, the device and the threads. Throws CaseFailure.
  StagedRun(Runtimes& runtimes, SessionConfig base, const Model& model, const TensorMap& inputs);

  const Task& task() const { return task_; }

 private:
  std::vector<ScratchFile> files_;
  Task task_;
};

}  // namespace infermeter
