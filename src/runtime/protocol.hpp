#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/tensor.hpp"
#include "result/breakdown.hpp"
#include "runtime/backend.hpp"
#include "runtime/timing.hpp"

namespace infermeter {

// What a parent and its worker say to each other. Tensors travel in pack and step files.

/// The first byte of every message. Raise it when a request, a reply or a pack changes.
inline constexpr uint8_t protocol_version = 4;

/// The argument that makes the executable a worker.
inline constexpr std::string_view worker_argument = "--infermeter-worker";

enum class Action {
  probe,           ///< load the runtime of `config`
  check_device,    ///< and try its device
  compile,         ///< its model, to `targets`
  load,            ///< its model, as the session
  first_run,       ///< bind the inputs in `file`, and run once
  round,           ///< time calls
  device_time,     ///< make a few calls by the device's own clock
  energy,          ///< call without a pause, for as long as the GPU's energy counter needs
  peak_memory,     ///< report it
  save_outputs,    ///< to `file`
  kernels,         ///< list those of the last run
  run_steps,       ///< run on each step's inputs in `file`
  save_summaries,  ///< of those steps, to `file`
  peaks,           ///< measure the machine's, on the threads of `config`
};

struct Steps {
  size_t count = 0;
  StateLinks state{};                 ///< it is carried from one request to the next
  std::string output_file{};          ///< empty to keep only summaries of the inputs and outputs
  bool counts = true;                 ///< whether the summaries keep histograms
  std::vector<std::string> unread{};  ///< outputs that are not to be returned
};

struct Request {
  Action action = Action::probe;
  SessionConfig config{};
  std::string file{};
  Round round{};
  int cpu = -1;  ///< the processor on which to start the round, if it matters
  Steps steps{};
  CompileTargets targets{};
  double memory_bytes = 0;  ///< the most that measuring the peaks may take
};

struct Reply {
  Status status = Status::ok;
  std::string reason;
  Probe probe;
  Effective effective;
  double elapsed_ms = 0;
  double peak_memory_mb = 0;
  std::vector<int64_t> times_ns;
  double cpu_ms = 0;               ///< for each call of a round; 0 where it is not known
  std::vector<double> service_ms;  ///< of a round with a rate: its calls, without their waits
  Queueing queueing;               ///< of a round with a rate, but for what follows from its times
  int cpu = -1;                    ///< the processor on which the round ended
  double device_ms = 0;            ///< 0 without a device clock
  std::optional<GpuReadings> gpu;  ///< after a round, or with the energy, where NVML is present
  std::string device;              ///< what check_device said
  Signature signature;
  std::vector<Kernel> kernels;
  Peaks peaks;
  size_t output_bytes = 0;  ///< of some steps
};

std::string encode(const Request& request);
std::string encode(const Reply& reply);
/// Throws RunError for a message of another version.
Request decode_request(std::string_view message);
/// A message of another version gives a reply that has failed, and says why.
Reply decode_reply(std::string_view message);

}  // namespace infermeter
