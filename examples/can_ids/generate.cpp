#include "generate.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "base/random.hpp"
#include "base/signals.hpp"
#include "base/writing.hpp"

namespace infermeter::can {
namespace {

using std::chrono::microseconds;
using namespace std::chrono_literals;

struct Message {
  uint32_t id = 0;
  microseconds period{};
  /// A letter for each byte: `-` constant, `s` a slow signal, `c` a counter, `x` a checksum.
  std::string_view roles;
  Payload resting{};
};

// The regular payload of 0x430 is also that of the DoS attack, so only context tells them apart.
constexpr std::array<Message, 20> messages{{
    {0x002, 10ms, "-----scx", {0x00, 0x00, 0x00, 0x00, 0x00, 0x18}},
    {0x130, 10ms, "s---s-cx", {0x1B, 0x80, 0x00, 0xFF, 0x28, 0x80}},
    {0x131, 10ms, "s---s-cx", {0xE0, 0x7F, 0x00, 0x00, 0x40, 0x7F}},
    {0x140, 10ms, "----sscx", {0x00, 0x00, 0x00, 0x00, 0x1A, 0x20}},
    {0x153, 10ms, "--------", {0x00, 0x21, 0x10, 0xFF, 0x00, 0xFF}},
    {0x18F, 10ms, "-s---s--", {0xFE, 0x50, 0x00, 0x00, 0x00, 0x3C}},
    {0x260, 10ms, "sss--scx", {0x19, 0x21, 0x22, 0x30, 0x08, 0x8E}},
    {0x2A0, 10ms, "s-s-----", {0x64, 0x00, 0x9A, 0x1D, 0x97, 0x02, 0xBD}},
    {0x2B0, 10ms, "s---c", {0xE0, 0xFF, 0x00, 0x07}},
    {0x316, 10ms, "-ss-ss-s", {0x05, 0x21, 0x68, 0x09, 0x21, 0x21, 0x00, 0x6F}},
    {0x329, 10ms, "cs------", {0x40, 0xBB, 0x7F, 0x14, 0x11, 0x20, 0x00, 0x14}},
    {0x370, 10ms, "--------", {0x00, 0x20}},
    {0x43F, 10ms, "----ss--", {0x10, 0x40, 0x60, 0xFF, 0x78, 0xC4, 0x08}},
    {0x440, 10ms, "-----s--", {0xFF, 0x00, 0x00, 0x00, 0xFF, 0xC4, 0x08}},
    {0x545, 10ms, "---s----", {0xD8, 0x00, 0x00, 0x8A}},
    {0x350, 20ms, "--css--x", {0x05, 0x28, 0x80, 0x66, 0x6D}},
    {0x430, 20ms, "--------", {}},
    {0x4F0, 20ms, "----s---", {0x00, 0x00, 0x00, 0x80, 0x67, 0xD1, 0x13}},
    {0x5F0, 50ms, "--", {0x01}},
    {0x690, 100ms, "----s---", {0x00, 0x00, 0x01, 0x00, 0xA0, 0x24}},
}};

constexpr int signal_swing = 20;            // each way from the resting value
constexpr microseconds frame_time = 240us;  // eight bytes at 500 kbit/s
constexpr int64_t cycle_rows = 1000;
constexpr int64_t burst_start = 20;
constexpr int64_t burst_end = 320;

struct Frame {
  microseconds due{};
  uint32_t id = 0;
  size_t length = 8;
  Payload payload{};
};

/// Each message's first frame, in the order of `messages`.
std::vector<Frame> start_traffic(Random& random) {
  std::vector<Frame> frames;
  frames.reserve(messages.size());
  for (const Message& message : messages) {
    const microseconds phase(random.integer(0, message.period.count() - 1));
    frames.push_back({phase, message.id, message.roles.size(), message.resting});
  }
  return frames;
}

void advance(Frame& frame, const Message& message, Random& random) {
  // The senders' clocks wander. Otherwise a model would learn one log's order of messages by heart.
  frame.due += message.period + microseconds(random.integer(-400, 400));
  unsigned checksum = 0;
  for (size_t index = 0; index < frame.length; ++index) {
    const int resting = message.resting[index];
    int value = frame.payload[index];
    const char role = message.roles[index];
    if (role == 'c') value = resting + (value + 1) % 16;
    if (role == 'x') value = static_cast<int>(checksum);
    if (role == 's') {
      value = std::clamp(value + static_cast<int>(random.integer(-1, 1)), resting - signal_swing,
                         resting + signal_swing);
    }
    frame.payload[index] = static_cast<uint8_t>(value);
    checksum ^= frame.payload[index];
  }
}

Frame next_regular(std::vector<Frame>& pending, Random& random) {
  const auto first = std::ranges::min_element(pending, {}, &Frame::due);
  const Frame frame = *first;
  advance(*first, messages[first - pending.begin()], random);
  return frame;
}

Frame next_injected(const Attack& attack, Random& random) {
  Frame frame{.id = attack.id ? *attack.id : static_cast<uint32_t>(random.integer(0, 0x7FF))};
  if (attack.payload) {
    frame.payload = *attack.payload;
  } else {
    for (uint8_t& byte : frame.payload) byte = static_cast<uint8_t>(random.next());
  }
  return frame;
}

void write_row(microseconds time, const Frame& frame, bool injected, AtomicFile& out) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::array<char, 64> text{};
  char* end = fmt::format_to(text.data(), FMT_COMPILE("{}.{:06},{:04x},{},"), time / 1s,
                             (time % 1s).count(), frame.id, frame.length);
  for (size_t index = 0; index < frame.length; ++index) {
    *end++ = digits[frame.payload[index] / 16];
    *end++ = digits[frame.payload[index] % 16];
    *end++ = ',';
  }
  *end++ = injected ? 'T' : 'R';
  *end++ = '\n';
  out.write(std::string_view(text.data(), end));
}

}  // namespace

void generate(const Attack& attack, int64_t rows, uint64_t seed, AtomicFile& out) {
  Random random(seed, attack.name);
  std::vector<Frame> pending = start_traffic(random);
  microseconds now{};
  bool injected = false;
  for (int64_t row = 0; row < rows; ++row) {
    throw_if_interrupted();
    // In a burst the attacker wins one of each two slots, which fixes the count of injected rows.
    const bool burst = row % cycle_rows >= burst_start && row % cycle_rows < burst_end;
    injected = burst && (row % 2 == 0 ? random.integer(0, 1) == 1 : !injected);
    const Frame frame = injected ? next_injected(attack, random) : next_regular(pending, random);
    now = std::max(now, frame.due) + frame_time;
    write_row(now, frame, injected, out);
  }
}

}  // namespace infermeter::can
