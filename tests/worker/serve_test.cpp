#include <gtest/gtest.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "runtime/protocol.hpp"

namespace infermeter {
namespace {

Reply reply_to(const std::string& message) {
  ChildProcess worker({"/proc/self/exe", std::string(worker_argument)});
  worker.channel().send(message);
  return decode_reply(worker.channel().receive(std::chrono::minutes(1)).value());
}

std::string of_next_version(std::string message) {
  ++message.front();
  return message;
}

}  // namespace

TEST(Serve, MeasuresThePeaksOfItsMachine) {
  const Reply reply = reply_to(encode(Request{.action = Action::peaks, .memory_bytes = 1 << 20U}));
  ASSERT_EQ(reply.status, Status::ok) << reply.reason;
  EXPECT_GT(reply.peaks.gflop_per_s, 0);
  EXPECT_GT(reply.peaks.gb_per_s, 0);
  EXPECT_FALSE(reply.peaks.instruction_set.empty());
}

TEST(Serve, KeepsWhatARuntimePrintsOffTheChannel) {
  const SessionConfig config{.backend = "scripted", .runtime = {.options = {{"print", "hello"}}}};
  ChildProcess worker({"/proc/self/exe", std::string(worker_argument)});
  worker.channel().send(encode(Request{.action = Action::load, .config = config}));
  EXPECT_EQ(decode_reply(worker.channel().receive(std::chrono::minutes(1)).value()).status,
            Status::ok);
  EXPECT_EQ(worker.last_output(), "hello");
}

TEST(Serve, EachSideRefusesAnotherVersionOfTheProtocol) {
  const std::string speaks = " speaks version " + std::to_string(protocol_version + 1);
  const Reply to_parent = reply_to(of_next_version(encode(Request{})));
  EXPECT_EQ(to_parent.status, Status::failed);
  EXPECT_TRUE(contains(to_parent.reason, "the parent" + speaks)) << to_parent.reason;
  const Reply from_worker = decode_reply(of_next_version(encode(Reply{})));
  EXPECT_EQ(from_worker.status, Status::failed);
  EXPECT_TRUE(contains(from_worker.reason, "the worker" + speaks)) << from_worker.reason;
}

}  // namespace infermeter
