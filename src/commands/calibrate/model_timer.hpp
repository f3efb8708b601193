#pragma once

#include <memory>
#include <optional>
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

/// Whether times on this device are corrected by the reference network. That follows the host's
/// speed, which says nothing of a GPU's kernels.
inline bool follows_reference(const std::string& device) { return !is_accelerator(device); }

/// Keeps the reference network loaded, to tell how fast the machine is from moment to moment. Its
/// methods throw CaseFailure.
class ReferenceTimer {
 public:
  ReferenceTimer(Runtimes& runtimes, SessionConfig base, int64_t threads);

  /// The reference's time now. With one thread it starts on `cpu`, unless that is negative, and
  /// leaves in it where it ended.
  double read_ms(int& cpu);

 private:
  Runtimes& runtimes_;
  StagedRun reference_;
  std::unique_ptr<Worker> worker_;
  int readings_ = 0;
};

/// The reference's time just before and just after something else was timed.
struct Speed {
  double before_ms = 0;
  double after_ms = 0;

  double ms() const { return (before_ms + after_ms) / 2; }
  /// Whether the machine's speed held, so that the correction can be trusted.
  bool is_steady() const;
};

/// What is asked of one timing.
struct TimingOrder {
  bool wants_whole = false;  ///< an unprofiled run too, even where the runtime shows its kernels
  /// Read before each call, so that the caches are as a model that much larger would find them.
  int64_t other_bytes = 0;
  int64_t least_calls = 1;
};

struct Timing {
  std::vector<Kernel> kernels;  ///< none when the runtime shows none
  Speed kernels_speed;
  std::optional<double> whole_ms;  ///< unprofiled
  Speed whole_speed;
  int64_t other_bytes = 0;  ///< as in its order

  /// Around the kernels or, where there are none, around the whole.
  const Speed& speed() const { return kernels.empty() ? whole_speed : kernels_speed; }
};

/// Times models one after another, each between two readings of the reference.
class ModelTimer {
 public:
  ModelTimer(Runtimes& runtimes, SessionConfig base, int64_t reference_threads);

  /// Throws CaseFailure, and RunError when the runtime takes another thread count.
  Timing time(const Model& model, const TensorMap& inputs, const TimingOrder& order);
  /// Of the last model that was timed.
  const Effective& effective() const { return worker_->effective(); }

 private:
  /// The median call, and the speed around it.
  std::pair<double, Speed> run(const Task& task, bool profiled, const TimingOrder& order);

  Runtimes& runtimes_;
  SessionConfig base_;
  std::optional<ReferenceTimer> reference_;
  std::unique_ptr<Worker> worker_;
  int loads_ = 0;
  bool shows_kernels_ = true;
};

}  // namespace infermeter
