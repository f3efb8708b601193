#include "worker/streams.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <mutex>
#include <tuple>

namespace infermeter {
namespace {

constexpr int64_t never = std::numeric_limits<int64_t>::max();

int64_t to_ns(Seconds time) {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
}

int64_t now_ns() { return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count(); }

// The stretch of time that all streams count in. It opens when each has finished a call, so that
// queues have filled, and closes when each has timed its share.
struct Window {
  std::atomic<size_t> starting;
  std::atomic<size_t> timing;
  std::atomic<int64_t> opens = never;
  std::atomic<int64_t> closes = never;
};

struct Tally {
  size_t timed = 0;
  double counted = 0;  // a call that straddles an end of the window counts by its part inside
};

Tally call_through(Window& window, Session& session, const Round& round,
                   std::span<int64_t> times_ns) {
  const int64_t duration = to_ns(from_ms(round.duration_ms));
  Tally tally;
  session.run();
  int64_t start = now_ns();
  if (--window.starting == 0) window.opens = start + to_ns(from_ms(round.lead_in_ms));
  for (bool is_timing = true; window.closes == never;) {
    session.run();
    const int64_t end = std::max(now_ns(), start + 1);
    const int64_t opens = window.opens;
    if (is_timing && start >= opens) {
      if (!times_ns.empty()) times_ns[tally.timed++] = end - start;
      is_timing = tally.timed < times_ns.size() && end - opens < duration;
      if (!is_timing && --window.timing == 0) window.closes = end;
    }
    const int64_t inside = std::min<int64_t>(end, window.closes) - std::max(start, opens);
    if (inside > 0) tally.counted += static_cast<double>(inside) / static_cast<double>(end - start);
    start = end;
  }
  return tally;
}

}  // namespace

Streams::Streams(Session& first, int64_t count,
                 const std::function<std::unique_ptr<Session>()>& load)
    : sessions_(count, &first), others_(count), failures_(count), barrier_(count) {
  try {
    for (size_t stream = 1; stream < sessions_.size(); ++stream) {
      threads_.emplace_back([this, stream] {
        for (barrier_.arrive_and_wait(); step_ != nullptr; barrier_.arrive_and_wait()) {
          take_step(stream);
        }
      });
    }
    std::mutex one_at_a_time;
    on_each([&](size_t stream) {
      if (stream == 0) return;
      const std::scoped_lock lock(one_at_a_time);
      others_[stream] = first.another_stream();
      if (!others_[stream]) {
        others_[stream] = load();
        ++copies_;
      }
      sessions_[stream] = others_[stream].get();
    });
  } catch (...) {
    dismiss();
    throw;
  }
}

Streams::~Streams() { dismiss(); }

void Streams::dismiss() {
  step_ = nullptr;
  // For this thread, and for any that could not be started.
  std::ignore = barrier_.arrive(std::ssize(sessions_) - std::ssize(threads_));
  threads_.clear();
}

void Streams::take_step(size_t stream) {
  try {
    (*step_)(stream);
  } catch (...) {
    failures_[stream] = std::current_exception();
  }
  barrier_.arrive_and_wait();
}

void Streams::on_each(const std::function<void(size_t)>& step) {
  std::ranges::fill(failures_, nullptr);
  step_ = &step;
  barrier_.arrive_and_wait();
  take_step(0);
  for (const std::exception_ptr& failure : failures_) {
    if (failure) std::rethrow_exception(failure);
  }
}

void Streams::describe(Effective& effective) const {
  effective.streams += copies_;
  for (const Session* session : sessions_) {
    effective.threads = std::min(effective.threads, session->effective().threads);
  }
}

void Streams::start_others(const TensorMap& inputs) {
  // While a first run captures a CUDA graph, no other thread may allocate on the GPU.
  std::mutex one_at_a_time;
  on_each([&](size_t stream) {
    if (stream == 0) return;
    const std::scoped_lock lock(one_at_a_time);
    sessions_[stream]->set_inputs(inputs);
    sessions_[stream]->run();
  });
}

Streams::Timed Streams::time_round(const Round& round, std::span<int64_t> times_ns) {
  const size_t count = sessions_.size();
  const size_t limit = std::min(times_ns.size(), static_cast<size_t>(round.max_calls));
  const auto share_of = [&](size_t stream) {
    const size_t first = stream * limit / count;
    return times_ns.subspan(first, (stream + 1) * limit / count - first);
  };
  Window window{count, count};
  std::vector<Tally> tallies(count);
  on_each([&](size_t stream) {
    try {
      tallies[stream] = call_through(window, *sessions_[stream], round, share_of(stream));
    } catch (...) {
      window.closes = 0;
      throw;
    }
  });
  Timed timed;
  double counted = 0;
  for (size_t stream = 0; stream < count; ++stream) {
    for (const int64_t ns : share_of(stream).first(tallies[stream].timed)) {
      times_ns[timed.calls++] = ns;
    }
    counted += tallies[stream].counted;
  }
  timed.ms_per_call = static_cast<double>(window.closes - window.opens) / 1e6 / counted;
  return timed;
}

}  // namespace infermeter
