#include "support/fake_host.hpp"

#include <cmath>
#include <filesystem>
#include <utility>

#include "backends/backends.hpp"
#include "base/tensor_pack.hpp"
#include "base/writing.hpp"
#include "runtime/open_loop.hpp"

namespace infermeter {
namespace {

// One stream, whose calls move the clock.
class FakeServer final : public Session {
 public:
  explicit FakeServer(const Script& script) : script_(script) {}

  void set_inputs(const TensorMap& /*inputs*/) override {}
  TensorMap outputs() override { return {}; }
  Effective effective() const override { return {}; }
  int64_t now_ns() const { return now_ns_; }
  int64_t wait_until(int64_t due_ns) {
    return now_ns_ = due_ns + std::llround(1e6 * script_.lag_ms);
  }

 private:
  void launch() override {
    now_ns_ += std::llround(
        1e6 * (script_.call_ms + (++calls_ == script_.stalled_call ? script_.stall_ms : 0)));
  }

  const Script& script_;
  int64_t now_ns_ = 0;
  int64_t calls_ = 0;
};

class FakeWorker final : public Worker {
 public:
  FakeWorker(FakeHost& host, const WorkerLimits& limits) : host_(host), limits_(limits) {}
  FakeWorker(const FakeWorker&) = delete;
  FakeWorker& operator=(const FakeWorker&) = delete;
  ~FakeWorker() override { hold(0); }

  void send(const Request& request) override {
    request_ = request;
    sent_ = host_.time;
  }

  Reply receive(Action action) override {
    if (!request_.config.backend.empty()) script_ = host_.script(config_ = request_.config);
    host_.events.push_back({number_, action, config_});
    if (script_.crashes_in == action) throw CaseFailure(Status::crashed, "it crashed");
    const Reply reply = answer(action);
    busy_ += from_ms(reply.elapsed_ms);
    // Workers that were asked together work together.
    host_.time = std::max(
        host_.time, sent_ + std::chrono::duration_cast<Clock::duration>(from_ms(reply.elapsed_ms)));
    return reply;
  }

  bool alive() const override { return true; }
  double resident_bytes() const override { return bytes_; }
  Seconds busy_time() const override { return busy_; }
  QuotaUse quota_use() const override { return {busy_ * config_.threads}; }

 private:
  Reply answer(Action action) {
    Reply reply;
    if (action == Action::probe) reply.probe = {host_.version, "fake.so", {"cpu"}};
    if (action == Action::compile) write_file(request_.targets.artifact, "compiled");
    if (action == Action::load) load(reply);
    if (action == Action::first_run) take_inputs();
    if (action == Action::first_run) reply.elapsed_ms = script_.call_ms;
    if (action == Action::round) time_calls(reply);
    if (action == Action::save_outputs) save_outputs();
    if (action == Action::kernels && !script_.kernel_precision.empty())
      reply.kernels = {{"product", "MatMul", script_.kernel_precision, script_.call_ms}};
    if (action == Action::kernels && !script_.kernels.empty()) reply.kernels = script_.kernels;
    return reply;
  }

  void load(Reply& reply) {
    if (limits_.memory_bytes > 0 && script_.bytes > limits_.memory_bytes)
      throw CaseFailure(Status::failed, "out of memory", true);
    hold(script_.bytes);
    reply.elapsed_ms = script_.load_ms;
    reply.effective = {.runtime_version = host_.version,
                       .device = config_.device,
                       .precision = std::string(name_of(config_.precision)),
                       .threads = script_.threads > 0 ? script_.threads : config_.threads,
                       .optimization = config_.optimization};
  }

  void time_calls(Reply& reply) const {
    const Round& round = request_.round;
    if (round.arrivals.rate > 0) {
      FakeServer server(script_);
      OpenLoop window(round.arrivals, round.max_calls, 0);
      window.serve(server, server);
      reply.times_ns = window.latencies_ns();
      reply.service_ms = window.service_ms();
      reply.queueing = window.queueing(1);
      reply.elapsed_ms = static_cast<double>(server.now_ns()) / 1e6;
      return;
    }
    const double call_ms = script_.call_ms * script_.slowness();
    const double calls =
        std::clamp(round.duration_ms / call_ms, 1.0, static_cast<double>(round.max_calls));
    reply.times_ns.assign(static_cast<size_t>(calls), static_cast<int64_t>(1e6 * call_ms));
    reply.elapsed_ms = std::floor(calls) * call_ms;
  }

  // Outputs that never changed would be no evidence.
  void take_inputs() {
    if (!std::filesystem::exists(request_.file)) return;
    const TensorMap inputs = read_pack(request_.file);
    if (!inputs.empty()) level_ = 1 + value_at(inputs.begin()->second, 0);
  }

  void save_outputs() const {
    TensorMap outputs;
    for (const std::string& name : config_.outputs)
      outputs[name] =
          make_tensor(ElementType::float32, {1}, [&](int64_t) { return script_.output * level_; });
    write_pack(request_.file, outputs);
  }

  void hold(double bytes) {
    host_.resident_bytes += bytes - std::exchange(bytes_, bytes);
    host_.most_resident_bytes = std::max(host_.most_resident_bytes, host_.resident_bytes);
  }

  FakeHost& host_;
  WorkerLimits limits_;
  double level_ = 1;
  int number_ = host_.started++;
  Clock::time_point sent_;
  Request request_;
  SessionConfig config_;
  Script script_;
  double bytes_ = 0;
  Seconds busy_{0};
};

RuntimesSettings with_builtin_backends(RuntimesSettings settings) {
  settings.capabilities = builtin_capabilities();
  for (const auto& backend : builtin_backends()) settings.backends.emplace_back(backend->name());
  return settings;
}

}  // namespace

std::unique_ptr<Worker> FakeHost::start(const WorkerLimits& limits) {
  return std::make_unique<FakeWorker>(*this, limits);
}

std::map<std::string, Capabilities> builtin_capabilities() {
  std::map<std::string, Capabilities> all;
  for (const auto& backend : builtin_backends())
    all.emplace(backend->name(), backend->capabilities());
  return all;
}

FakeRuntimes::FakeRuntimes(RuntimesSettings settings)
    : runtimes(with_builtin_backends(std::move(settings)), std::make_unique<FakeHost>()) {}

}  // namespace infermeter
