#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "base/once.hpp"
#include "base/scratch.hpp"
#include "graph/core/model.hpp"
#include "measure/host.hpp"
#include "measure/watched_files.hpp"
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

/// What, beside the model and its settings, decides how a case runs. Results, cached artifacts and
/// calibrations can be reused only while it stays the same.
struct RunIdentity {
  std::string runtime;                    ///< its version and the user's options
  std::vector<std::string> op_libraries;  ///< digests of their bytes
  std::string device;                     ///< as Backend::check_device says; empty if that fails
  std::map<std::string, std::string> build{};  ///< see `describe_build`
};

/// What every command that runs models needs: the runtimes of a host, and a scratch folder.
class Runtimes {
 public:
  /// Throws InputError for an option that its runtime does not know.
  explicit Runtimes(RuntimesSettings settings, std::unique_ptr<Host> host = make_local_host());

  const Capabilities& capabilities(const std::string& backend) const {
    return settings_.capabilities.at(backend);
  }
  /// Throws InputError for a name in a --backend list that is neither known nor `all`.
  void check_names(const std::vector<std::string>& backends) const;
  /// The back end that runs a model of this format, unless the user names another.
  std::string reader_of(std::string_view format) const;
  /// Probes a back end in a worker, once.
  const Availability& availability(const std::string& backend);
  /// The user's settings, with the library that the probe found. Throws CaseFailure without one.
  RuntimeSettings runtime(const std::string& backend);
  /// What Backend::check_device says, asked once. Throws CaseFailure.
  std::string check_device(SessionConfig config);
  /// Throws CaseFailure when the runtime is missing, and InputError.
  RunIdentity identify(const SessionConfig& config);
  /// The host's machine, with the version of each of these rows' runtimes that is there.
  Environment environment(std::span<const Record> records);
  /// For a network of our own on the CPU, which StagedRun completes. Throws CaseFailure.
  SessionConfig plain_config(const std::string& backend, int64_t threads);
  /// For `model`, saved at `file`, on the reference runtime's CPU without the user's options.
  /// Throws CaseFailure.
  SessionConfig reference_config(const Path& file, const Model& model, bool optimised = false);

  std::unique_ptr<Worker> start_worker() { return host_->start(settings_.limits); }
  /// One that has the time which compiling may take.
  std::unique_ptr<Worker> start_compiler();
  /// Returns the time that it took. Throws CaseFailure.
  Seconds compile(const SessionConfig& config, const CompileTargets& targets);

  const RuntimesSettings& settings() const { return settings_; }
  Host& host() { return *host_; }
  Scratch& scratch() { return scratch_; }
  WatchedFiles& watched() { return watched_; }

 private:
  std::unique_ptr<Worker> start_prober();

  RuntimesSettings settings_;
  std::unique_ptr<Host> host_;
  Scratch scratch_;
  std::map<std::string, Availability> probed_;
  std::map<std::string, Once<std::string>> devices_;
  std::map<std::string, std::string> library_digests_;
  std::map<std::string, std::map<std::string, std::string>> builds_;  // by back end
  WatchedFiles watched_;
};

/// A model on the reference runtime, in a worker that is started again after a crash.
class Reference {
 public:
  /// These load the model. They and `run` throw CaseFailure.
  Reference(Runtimes& runtimes, SessionConfig config);
  Reference(Runtimes& runtimes, const Path& file, const Model& model);

  /// `inputs` are tensors, or the path of their pack.
  TensorMap run(const auto& inputs) { return loaded().run(inputs, runtimes_.scratch()); }

 private:
  Worker& loaded();

  Runtimes& runtimes_;
  SessionConfig config_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace infermeter
