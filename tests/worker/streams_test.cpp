#include "worker/streams.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <mutex>

#include "base/error.hpp"

namespace infermeter {
namespace {

constexpr double call_ms = 2;

// What all streams call. With `is_serial` it works on one call at a time.
struct Server {
  bool is_serial = false;
  int fails_after = 1 << 30;
  std::mutex busy;
  std::atomic<int> calls = 0;
  std::atomic<int> in_flight = 0;
  std::atomic<bool> had_three = false;
};

class Caller final : public Session {
 public:
  explicit Caller(Server& server, int64_t threads = 2) : server_(server), threads_(threads) {}
  void set_inputs(const TensorMap& /*inputs*/) override {}
  TensorMap outputs() override { return {}; }
  Effective effective() const override { return {.threads = threads_}; }

 private:
  void launch() override {
    if (server_.calls++ == server_.fails_after) throw RunError("it broke");
    if (++server_.in_flight == 3) server_.had_three = true;
    std::unique_lock lock(server_.busy, std::defer_lock);
    if (server_.is_serial) lock.lock();
    std::this_thread::sleep_for(from_ms(call_ms));
    --server_.in_flight;
  }

  Server& server_;
  int64_t threads_;
};

struct ThreeStreams : testing::Test {
  Server server;
  Caller first{server};
  Streams streams{first, 3, [this] { return std::make_unique<Caller>(server, 1); }};
  std::vector<int64_t> times_ns = std::vector<int64_t>(100);
};

TEST_F(ThreeStreams, RunAtOnceAndTimeExactlyTheCallsAskedFor) {
  for (const int64_t calls : {1, 2, 31}) {
    std::ranges::fill(times_ns, 0);
    const auto timed = streams.time_round({.max_calls = calls, .duration_ms = 1e5}, times_ns);
    ASSERT_EQ(timed.calls, calls);
    for (const int64_t ns : std::span(times_ns).first(calls)) EXPECT_GE(ns, call_ms * 1e6);
    EXPECT_GT(timed.ms_per_call, 0);
  }
  EXPECT_TRUE(server.had_three);
}

TEST_F(ThreeStreams, CountNoMoreThanTheRuntimeDid) {
  server.is_serial = true;
  const auto timed = streams.time_round({.max_calls = 60, .duration_ms = 1e5}, times_ns);
  // Up to one call of each stream is counted in part at either end.
  EXPECT_GE(timed.ms_per_call, call_ms * 60 / 66);
}

TEST_F(ThreeStreams, AllStopWhenOneFails) {
  server.fails_after = 7;
  EXPECT_THROW(streams.time_round({.max_calls = 100, .duration_ms = 1e5}, times_ns), RunError);
}

TEST_F(ThreeStreams, ReportTheirNumberAndTheirFewestThreads) {
  Effective effective = first.effective();
  streams.describe(effective);
  EXPECT_EQ(effective.streams, 3);
  EXPECT_EQ(effective.threads, 1);
}

TEST(Streams, PassOnAFailureToLoad) {
  Server server;
  Caller first(server);
  const auto refuse = []() -> std::unique_ptr<Session> { throw UnsupportedError("no"); };
  EXPECT_THROW(Streams(first, 3, refuse), UnsupportedError);
}

}  // namespace
}  // namespace infermeter
