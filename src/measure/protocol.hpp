#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "measure/timing.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

// What a parent and its worker say to each other. Both are the same executable, so the encoding has
// no version. Tensors travel in pack files.

/// The argument that makes the executable a worker.
inline constexpr std::string_view worker_argument = "--infermeter-worker";

enum class Action {
  probe,         ///< load the runtime of `config`
  load,          ///< and make a session
  first_run,     ///< bind the inputs in `file`, and run once
  round,         ///< time calls
  peak_memory,   ///< report it
  save_outputs,  ///< to `file`
};

struct Request {
  Action action = Action::probe;
  SessionConfig config{};
  std::string file{};
  Round round{};
  int cpu = -1;  ///< the processor on which to start the round, if it matters
};

struct Reply {
  Status status = Status::ok;
  std::string reason;
  Probe probe;
  Effective effective;
  double elapsed_ms = 0;
  double peak_memory_mb = 0;
  std::vector<int64_t> times_ns;
  int cpu = -1;  ///< the processor on which the round ended
};

std::string encode(const Request& request);
std::string encode(const Reply& reply);
Request decode_request(std::string_view message);
Reply decode_reply(std::string_view message);

}  // namespace infermeter
