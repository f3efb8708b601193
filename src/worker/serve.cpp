#include "worker/serve.hpp"

#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <thread>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/process.hpp"
#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "base/value_summary.hpp"
#include "runtime/gpu/nvml.hpp"
#include "runtime/protocol.hpp"
#include "runtime/steps.hpp"
#include "worker/cold_caches.hpp"
#include "worker/streams.hpp"

namespace infermeter {
namespace {

constexpr size_t max_calls_per_round = 32768;

template <class Step>
double elapsed_ms(const Step& step) {
  const auto start = Clock::now();
  step();
  return to_ms(Clock::now() - start);
}

class Server {
 public:
  explicit Server(const Backends& backends) : backends_(backends) {}

  Reply answer(const Request& request) {
    Reply reply;
    try {
      act(request, reply);
    } catch (const UnsupportedError& error) {
      reply = {.status = Status::unsupported, .reason = error.what()};
    } catch (const std::bad_alloc&) {
      reply = {.status = Status::failed, .reason = "out of memory; try a smaller batch"};
    } catch (const std::exception& error) {
      reply = {.status = Status::failed, .reason = error.what()};
    }
    return reply;
  }

 private:
  void act(const Request& request, Reply& reply) {
    switch (request.action) {
      case Action::probe:
        reply.probe = backend(request.config).probe(request.config.runtime);
        break;
      case Action::check_device:
        reply.device = backend(request.config).check_device(request.config);
        break;
      case Action::compile:
        reply.elapsed_ms =
            elapsed_ms([&] { backend(request.config).compile(request.config, request.targets); });
        break;
      case Action::load:
        reply.elapsed_ms = elapsed_ms([&] { load(request.config); });
        reply.effective = session_->effective();
        if (streams_) streams_->describe(reply.effective);
        if (!request.config.artifact_path.empty()) reply.signature = session_->signature();
        break;
      case Action::first_run:
        session().set_inputs(read_pack(request.file));
        reply.elapsed_ms = elapsed_ms([&] { session_->run(); });
        if (streams_) streams_->start_others(read_pack(request.file));
        if (on_accelerator_ && !sensors_) sensors_ = GpuSensors::of_current_gpu();
        break;
      case Action::round:
        run_round(request, reply);
        break;
      case Action::device_time:
        reply.device_ms = time_on_device();
        break;
      case Action::energy:
        if (sensors_) reply.gpu = sensors_->read_energy([&] { return keep_busy(); });
        break;
      case Action::peak_memory:
        reply.peak_memory_mb = (memory_field_bytes(read_system_file("/proc/self/status"), "VmHWM") -
                                (sweeper_ ? sweeper_->bytes() : 0)) /
                               bytes_per_mb;
        break;
      case Action::save_outputs:
        write_pack(request.file, session().outputs());
        break;
      case Action::kernels:
        reply.kernels = session().kernels();
        break;
      case Action::run_steps:
        reply.elapsed_ms = elapsed_ms([&] { run_steps(request.file, request.steps); });
        break;
      case Action::save_summaries:
        write_pack(request.file, pack_summaries(summaries_));
        break;
    }
  }

  void load(const SessionConfig& config) {
    streams_.reset();
    session_.reset();
    session_ = backend(config).prepare(config);
    on_accelerator_ = is_accelerator(config.device);
    if (config.streams == 1 || config.profile) return;
    streams_.emplace(*session_, config.streams, [&] { return backend(config).prepare(config); });
  }

  void run_steps(const Path& file, const Steps& steps) {
    std::vector<TensorMap> results;
    for (TensorMap& inputs : read_steps(file, steps.count)) {
      for (const auto& [name, tensor] : carried_) inputs[name] = tensor;
      session().set_inputs(inputs);
      session().run();
      TensorMap outputs = session().outputs();
      for (const auto& [input, output] : steps.state) {
        if (!outputs.contains(output))
          throw UnsupportedError("--state names " + quote(output) + ", which is no tensor");
        carried_[input] = outputs.at(output);
      }
      if (!steps.output_file.empty()) {
        results.push_back(std::move(outputs));
        continue;
      }
      outputs.merge(inputs);
      summarise(outputs);
    }
    if (!steps.output_file.empty()) write_steps(steps.output_file, results);
  }

  // Counting a network's activations takes as long as computing them, so it gets as many threads.
  void summarise(const TensorMap& tensors) {
    constexpr size_t bytes_for_each_thread = size_t{1} << 20U;
    std::vector<std::pair<ValueSummary*, const Tensor*>> tasks;
    tasks.reserve(tensors.size());
    size_t bytes = 0;
    for (const auto& [name, tensor] : tensors) {
      tasks.emplace_back(&summaries_[name], &tensor);
      bytes += tensor.bytes.size();
    }
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t i = next++; i < tasks.size(); i = next++) tasks[i].first->add(*tasks[i].second);
    };
    const auto threads = static_cast<size_t>(std::max<int64_t>(session().effective().threads, 1));
    std::vector<std::jthread> helpers(std::min(threads - 1, bytes / bytes_for_each_thread));
    for (std::jthread& helper : helpers) helper = std::jthread(work);
    work();
  }

  void run_round(const Request& request, Reply& reply) {
    // The parent held a processor while it woke this process, so two threads may now share one.
    // Waking once more, with the parent asleep, puts this thread on an idle one.
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    move_to_cpu(request.cpu);
    const Clock clock;
    if (request.round.cold && !sweeper_) sweeper_.emplace(session().effective().threads > 1);
    size_t calls = 0;
    if (streams_) {
      const Streams::Timed timed = streams_->time_round(request.round, times_ns_);
      calls = timed.calls;
      reply.elapsed_ms = timed.ms_per_call;
    } else if (request.round.cold) {
      calls =
          time_round_after([&] { sweeper_->sweep(); }, session(), clock, request.round, times_ns_);
    } else {
      calls = time_round(session(), clock, request.round, times_ns_);
    }
    reply.cpu = sched_getcpu();
    if (sensors_) reply.gpu = sensors_->read();
    reply.times_ns.assign(times_ns_.begin(), times_ns_.begin() + static_cast<ptrdiff_t>(calls));
  }

  // Apart from the rounds, since reading the device's clock would add to their times.
  double time_on_device() {
    constexpr size_t most_calls = 15;
    const auto end = Clock::now() + std::chrono::milliseconds(50);
    std::vector<double> times_ms;
    do {
      times_ms.push_back(session().device_ms().value_or(0));
    } while (times_ms.size() < most_calls && Clock::now() < end);
    return median(std::move(times_ms));
  }

  // Returns the calls that were made meanwhile, on all streams.
  double keep_busy() {
    const Round round{.max_calls = max_calls_per_round, .duration_ms = 50};
    const Clock clock;
    if (!streams_) return static_cast<double>(time_round(session(), clock, round, times_ns_));
    double ms_per_call = 0;
    const double ms =
        elapsed_ms([&] { ms_per_call = streams_->time_round(round, times_ns_).ms_per_call; });
    return ms / ms_per_call;
  }

  Backend& backend(const SessionConfig& config) const {
    const auto found = std::ranges::find(backends_, config.backend, &Backend::name);
    if (found == backends_.end()) throw UnsupportedError("no back end " + quote(config.backend));
    return **found;
  }

  Session& session() const {
    if (!session_) throw RunError("no model is loaded");
    return *session_;
  }

  const Backends& backends_;
  std::unique_ptr<Session> session_;
  std::optional<Streams> streams_;
  bool on_accelerator_ = false;
  std::optional<GpuSensors> sensors_;
  TensorMap carried_;
  ValueSummaries summaries_;
  std::optional<CacheSweeper> sweeper_;
  std::vector<int64_t> times_ns_ = std::vector<int64_t>(max_calls_per_round);
};

// When memory runs out, the kernel should take a worker and not the user's other programs.
void volunteer_for_oom_kill() {
  if (std::FILE* file = std::fopen("/proc/self/oom_score_adj", "w")) {
    std::fputs("1000", file);
    std::fclose(file);
  }
}

}  // namespace

void serve(const Backends& backends) {
  prctl(PR_SET_NAME, "infermeter");
  volunteer_for_oom_kill();
  Channel parent{Descriptor(child_channel_descriptor)};
  Server server(backends);
  while (!parent.closed()) {
    const auto message = parent.receive(std::chrono::milliseconds(-1));
    if (message && !parent.send(encode(server.answer(decode_request(*message))))) break;
  }
  // Runtimes can take long to shut down, and nothing here needs it.
  _exit(0);
}

}  // namespace infermeter
