#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "measure/staged_run.hpp"

namespace infermeter {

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
  // The same on all cores, if the timing used them all, and otherwise 0.
  double pooled_before_ms = 0;
  double pooled_after_ms = 0;

  double ms() const { return (before_ms + after_ms) / 2; }
  /// The reference's time on all cores over that on one. It rises when the cores are slow to reach
  /// each other's caches, as when a host moves them apart.
  double pooled_share() const { return (pooled_before_ms + pooled_after_ms) / 2 / ms(); }
  /// Whether the machine's speed held, so that the correction can be trusted.
  bool is_steady() const;
};

/// What is asked of one timing.
struct TimingOrder {
  bool wants_whole = false;  ///< an unprofiled run too, even where the runtime shows its kernels
  /// Read before each call, so that the caches are as a model that much larger would find them.
  int64_t other_bytes = 0;
  int64_t least_calls = 1;
  bool fits_twice = false;  ///< whether a GPU may hold it profiled and unprofiled at once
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

  /// How many models can be started before one is finished. Loading takes most of the time, so
  /// spare cores share that, though nothing loads while a model is timed.
  size_t lanes() const { return lanes_.size(); }
  /// Begins to load the model. These throw CaseFailure.
  void start(size_t lane, const Model& model, const TensorMap& inputs, const TimingOrder& order);
  /// Also throws RunError when the runtime takes another thread count.
  Timing finish(size_t lane);
  Timing time(const Model& model, const TensorMap& inputs, const TimingOrder& order);
  /// Of the last model that `time` took.
  const Effective& effective() const { return lanes_.front().first.worker->effective(); }

 private:
  struct Process {
    std::unique_ptr<Worker> worker;
    int loads = 0;
    bool was_profiled = false;
    double first_bytes = 0;         // resident after its first model
    std::optional<Action> awaited;  // the request that it is working on
    std::optional<double> first_ms;
    std::exception_ptr failure;  // of that request
  };

  struct Lane {
    std::optional<StagedRun> staged;
    TimingOrder order;
    bool is_profiled = false;
    Process first;
    /// On a GPU, holds the model unprofiled, so that both are made ready at once.
    Process second;
  };

  bool uses_second(const Lane& lane) const;
  void begin_load(const Lane& lane, Process& process, bool profiled);
  /// Waits until no process has anything to do.
  void settle();
  /// The median call, and the speed around it.
  std::pair<double, Speed> run(const Lane& lane, Process& process);

  Runtimes& runtimes_;
  SessionConfig base_;
  std::optional<ReferenceTimer> reference_;
  std::optional<ReferenceTimer> pooled_reference_;
  std::vector<Lane> lanes_;
  bool shows_kernels_ = true;
};

}  // namespace infermeter
