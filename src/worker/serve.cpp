#include "worker/serve.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <thread>

#include "base/channel.hpp"
#include "base/error.hpp"
#include "base/host.hpp"
#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "base/value_summary.hpp"
#include "runtime/gpu/nvml.hpp"
#include "runtime/protocol.hpp"
#include "worker/arrivals.hpp"
#include "worker/driver.hpp"
#include "worker/peaks.hpp"
#include "worker/runtime_log.hpp"
#include "worker/steps.hpp"
#include "worker/streams.hpp"

namespace infermeter {
namespace {

constexpr size_t max_calls_per_round = 32768;

class Server {
 public:
  explicit Server(const Backends& backends) : backends_(backends) {}

  Reply answer(std::string_view message) {
    Reply reply;
    try {
      act(decode_request(message), reply);
    } catch (const UnsupportedError& error) {
      reply = {.status = Status::unsupported, .reason = error.what()};
    } catch (const std::bad_alloc&) {
      reply = {.status = Status::failed, .reason = "out of memory; try a smaller batch"};
    } catch (const std::exception& error) {
      reply = {.status = Status::failed, .reason = error.what()};
    }
    log_.flush();
    return reply;
  }

 private:
  void act(const Request& request, Reply& reply) {
    switch (request.action) {
      case Action::probe:
        log_.time([&] { reply.probe = backend(request.config).probe(request.config.runtime); });
        break;
      case Action::check_device:
        log_.time([&] { reply.device = backend(request.config).check_device(request.config); });
        break;
      case Action::compile:
        reply.elapsed_ms =
            log_.time([&] { backend(request.config).compile(request.config, request.targets); });
        break;
      case Action::load:
        reply.elapsed_ms = log_.time([&] { load(request.config); });
        reply.effective = session_->effective();
        if (streams_) streams_->describe(reply.effective);
        if (!request.config.artifact_path.empty()) reply.signature = session_->signature();
        reply.effective.fixed_shapes = has_fixed_shapes(request.config, reply.signature);
        break;
      case Action::first_run:
        session().set_inputs(read_pack(request.file));
        reply.elapsed_ms = log_.time([&] { session_->run(); });
        if (streams_) streams_->start_others(read_pack(request.file));
        if (on_accelerator_ && !sensors_) sensors_ = GpuSensors::of_current_gpu();
        break;
      case Action::round:
        run_round(request, reply);
        break;
      case Action::device_time:
        log_.time([&] { reply.device_ms = time_on_device(); });
        break;
      case Action::energy:
        if (sensors_) reply.gpu = sensors_->read_energy([&] { return keep_busy(); });
        break;
      case Action::peak_memory:
        reply.peak_memory_mb = (memory_field_bytes(read_system_file("/proc/self/status"), "VmHWM") -
                                static_cast<double>(sweep_buffer_.size())) /
                               bytes_per_mb;
        break;
      case Action::save_outputs:
        write_pack(request.file, session().outputs());
        break;
      case Action::kernels:
        reply.kernels = session().kernels();
        break;
      case Action::run_steps: {
        const auto start = Clock::now();
        reply.output_bytes = steps_.run(session(), request.file, request.steps);
        reply.elapsed_ms = to_ms(Clock::now() - start);
        break;
      }
      case Action::save_summaries:
        write_pack(request.file, pack_summaries(steps_.summaries()));
        break;
      case Action::peaks:
        log_.time(
            [&] { reply.peaks = measure_peaks(request.config.threads, request.memory_bytes); });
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

  bool has_fixed_shapes(const SessionConfig& config, const Signature& artifact) const {
    if (!config.artifact_path.empty())
      return std::ranges::all_of(artifact.inputs,
                                 [](const Port& in) { return is_known(in.shape); });
    const Capabilities can = backend(config).capabilities();
    return (can.fixes_shapes && !config.input_shapes.empty()) ||
           can.on(config.device).builds_engines;
  }

  Driver& driver_for(const Round& round) {
    if (streams_) return *streams_;
    if (!round.cold) return back_to_back_.emplace(session());
    return cold_caches_.emplace(session(), sweep_buffer_);
  }

  void run_round(const Request& request, Reply& reply) {
    // The parent held a processor while it woke this process, so two threads may now share one.
    // Waking once more, with the parent asleep, puts this thread on an idle one.
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    move_to_cpu(request.cpu);
    if (request.round.arrivals.rate > 0) {
      log_.time([&] {
        serve_arrivals(request.round, session(), streams_ ? &*streams_ : nullptr, reply);
      });
    } else {
      time_calls(request.round, reply);
    }
    reply.cpu = sched_getcpu();
    if (sensors_) reply.gpu = sensors_->read();
  }

  void time_calls(const Round& round, Reply& reply) {
    Driver::Timed timed;
    const double before_ms = process_cpu_ms();
    const double ms = log_.time([&] { timed = driver_for(round).time_round(round, times_ns_); });
    const double busy_threads = (process_cpu_ms() - before_ms) / ms;
    reply.elapsed_ms = timed.ms_per_call;
    reply.times_ns.assign(times_ns_.begin(),
                          times_ns_.begin() + static_cast<ptrdiff_t>(timed.calls));
    // Emptying the caches takes the processors too.
    if (round.cold) return;
    const auto all_ns =
        static_cast<double>(std::reduce(reply.times_ns.begin(), reply.times_ns.end()));
    reply.cpu_ms =
        busy_threads * (timed.ms_per_call > 0 ? timed.ms_per_call
                                              : all_ns / 1e6 / static_cast<double>(timed.calls));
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
    Driver::Timed timed;
    const double ms = log_.time([&] { timed = driver_for(round).time_round(round, times_ns_); });
    return timed.ms_per_call > 0 ? ms / timed.ms_per_call : static_cast<double>(timed.calls);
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
  std::optional<BackToBack> back_to_back_;
  std::vector<uint8_t> sweep_buffer_;
  std::optional<ColdCaches> cold_caches_;
  std::optional<Streams> streams_;
  bool on_accelerator_ = false;
  std::optional<GpuSensors> sensors_;
  RuntimeLog log_;
  StepRunner steps_{log_};
  std::vector<int64_t> times_ns_ = std::vector<int64_t>(max_calls_per_round);
};

// When memory runs out, the kernel should take a worker and not the user's other programs.
void volunteer_for_oom_kill() {
  if (std::FILE* file = std::fopen("/proc/self/oom_score_adj", "w")) {
    std::fputs("1000", file);
    std::fclose(file);
  }
}

// Runtimes print, and start programs that read. Neither may reach the channel.
Channel take_standard_streams() {
  const auto take = [](int number, int replacement) {
    Descriptor taken(fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    dup2(replacement, number);
    return taken;
  };
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  return {take(STDIN_FILENO, nothing.get()), take(STDOUT_FILENO, STDERR_FILENO)};
}

}  // namespace

void serve(const Backends& backends) {
  prctl(PR_SET_NAME, "infermeter");
  volunteer_for_oom_kill();
  Channel parent = take_standard_streams();
  Server server(backends);
  while (!parent.closed()) {
    const auto message = parent.receive(std::chrono::milliseconds(-1));
    if (message && !parent.send(encode(server.answer(*message)))) break;
  }
  // Runtimes can take long to shut down, and nothing here needs it.
  _exit(0);
}

}  // namespace infermeter
