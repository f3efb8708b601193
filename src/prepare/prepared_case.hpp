#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/onnx/staged_model.hpp"
#include "measure/observer.hpp"
#include "prepare/workload/workload.hpp"

namespace infermeter {

/// A row's model, inputs and settings, ready for a worker. Its scratch files go with it.
struct PreparedCase {
  std::shared_ptr<const Workload> work;
  SessionConfig config;
  bool cold_caches = false;
  std::vector<std::string> changes{};  ///< made to the model, in words
  std::optional<StagedModel> converted{};
  std::optional<double> conversion_error{};  ///< on the worst of the calls that it was checked on
  ScratchFile artifact{};
  std::unique_ptr<Scratch> engine_folder{};

  Task task() const { return {config, work->inputs.path(), cold_caches}; }
};

}  // namespace infermeter
