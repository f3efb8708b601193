#pragma once

#include <barrier>
#include <functional>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "worker/driver.hpp"

namespace infermeter {

/// Several calls in flight at once: a session and a thread for each. The thread that makes this
/// object runs the first.
class Streams final : public Driver {
 public:
  /// `first` must outlive this. Where it has no other stream to give, `load` makes a copy. That
  /// happens on the stream's own thread, since some runtimes keep their pool with the thread.
  Streams(Session& first, int64_t count, const std::function<std::unique_ptr<Session>()>& load);
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;
  ~Streams() override;

  /// Corrects the first session's report: the fewest threads that any stream has, and the streams
  /// that can run at once. Sessions that share a model know that; copies of it run one each.
  void describe(Effective& effective) const;
  /// Binds the inputs on every stream but the first, and runs it once.
  void start_others(const TensorMap& inputs);

  /// Every stream calls without a pause, from before the first timed call until the last has ended.
  Timed time_round(const Round& round, std::span<int64_t> times_ns) override;
  /// Calls `use` on every stream's own thread at once.
  void on_each_session(const std::function<void(Session&)>& use) {
    on_each([&](size_t stream) { use(*sessions_[stream]); });
  }

 private:
  /// Runs the step on every stream's thread at once, and throws what any of them threw.
  void on_each(const std::function<void(size_t stream)>& step);
  void take_step(size_t stream);
  void dismiss();

  std::vector<Session*> sessions_;
  std::vector<std::unique_ptr<Session>> others_;
  int64_t copies_ = 0;
  std::vector<std::exception_ptr> failures_;
  const std::function<void(size_t)>* step_ = nullptr;  // null tells the threads to end
  std::barrier<> barrier_;
  std::vector<std::jthread> threads_;
};

}  // namespace infermeter
