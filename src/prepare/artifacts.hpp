#pragma once

#include <optional>
#include <string>

#include "base/precision.hpp"
#include "measure/observer.hpp"
#include "measure/runtimes.hpp"
#include "runtime/artifact_cache.hpp"

namespace infermeter {

/// The back end whose compiled form a file is, by its extension. Nothing for an ONNX file that
/// `compile` did not write.
std::optional<std::string> backend_of_artifact(const Runtimes& runtimes, const std::string& path);

/// A compiled model that the user named.
struct Artifact {
  Path path;
  std::string digest;
  Precision precision{};
  Signature signature;
};

/// Loads it once, to see its inputs and outputs. Throws CaseFailure when its runtime or its device
/// is missing, and InputError when the file is at fault.
Artifact open_artifact(Runtimes& runtimes, const std::string& path, SessionConfig config);

/// Leaves in the task's `engine_folder` what its provider builds in a first run, and keeps that in
/// the cache. Throws CaseFailure.
void build_engines(Runtimes& runtimes, const ArtifactCache& cache, const Task& task,
                   const std::string& model_digest, Record& record);

/// Puts a case's artifact at `target`, from the cache if it has it. Its methods throw CaseFailure.
class CachedCompilation {
 public:
  /// Leaves a worker compiling. `model_digest` stands for the file that `config` names.
  CachedCompilation(Runtimes& runtimes, const ArtifactCache& cache, const SessionConfig& config,
                    const std::string& model_digest, Path target);

  /// Waits for the artifact, and says on the row where it came from.
  void finish(Record& record);

 private:
  Runtimes& runtimes_;
  Request request_;
  Clock::time_point start_ = Clock::now();
  const ArtifactCache& cache_;
  std::string key_;
  Path target_;
  std::optional<Seconds> earlier_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace infermeter
