#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>

#include "base/scratch.hpp"
#include "measure/worker.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// How to reach the runtimes, whatever the job.
struct RuntimesSettings {
  std::vector<std::string> backends;                 ///< the names that this build knows
  std::map<std::string, Capabilities> capabilities;  ///< by back end
  std::map<std::string, RuntimeSettings> runtimes;   ///< by back end, where the user set any
  WorkerLimits limits;
  /// Tuning and engine builds take far longer than a load or a call.
  Seconds compile_timeout{4 * 3600};
};

/// A back end's probe, or why it cannot be used.
struct Availability {
  std::optional<Probe> probe;
  Status status = Status::ok;
  std::string reason;
};

/// What every job that runs models needs: the runtimes and a scratch folder.
class Runtimes {
 public:
  explicit Runtimes(RuntimesSettings settings);

  /// Probes a back end in a worker, once.
  const Availability& availability(const std::string& backend);
  /// The user's settings, with the library that the probe found. Throws CaseFailure without one.
  RuntimeSettings runtime(const std::string& backend);

  /// What Backend::check_device says, asked once. Throws CaseFailure.
  std::string check_device(const SessionConfig& config);
  /// For ONNX Runtime's CPU provider, without the user's options. Throws CaseFailure.
  SessionConfig reference_config(const Path& model, std::vector<std::string> outputs,
                                 std::string optimization = "none");

  const RuntimesSettings& settings() const { return settings_; }
  Scratch& scratch() { return scratch_; }

 private:
  RuntimesSettings settings_;
  Scratch scratch_;
  std::map<std::string, Availability> probed_;
  std::map<std::string, std::variant<std::string, CaseFailure>> devices_;
};

/// A model on the reference runtime: ONNX Runtime's CPU provider, unoptimised, in a worker.
class Reference {
 public:
  /// These load the model. They and `run` throw CaseFailure.
  Reference(Runtimes& runtimes, SessionConfig config);
  Reference(Runtimes& runtimes, const Path& model, std::vector<std::string> outputs);

  TensorMap run(const TensorMap& inputs);
  TensorMap run(const Path& input_pack);

 private:
  void load();

  Runtimes& runtimes_;
  SessionConfig config_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace infermeter
