#include "support/scripted_backend.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include <tuple>
#include "backends/backends.hpp"
#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "support/computing_session.hpp"

namespace infermeter {
namespace {

void sleep_ms(double ms) { std::this_thread::sleep_for(from_ms(ms)); }

// Stands for a thread pool that spins while idle.
void spin_into(const std::string& path) {
  const Descriptor log(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600));
  const std::string line = std::to_string(getpid()) + "\n";
  while (write(log.get(), line.data(), line.size()) > 0) sleep_ms(0.2);
}

class ScriptedSession final : public Session {
 public:
  explicit ScriptedSession(SessionConfig config) : config_(std::move(config)) {
    if (!text("print").empty())
      std::ignore = write(STDOUT_FILENO, text("print").data(), text("print").size());
    sleep_ms(number("load_ms", 0));
    hold(number("hold_mb", 0));
    if (!text("spin_log").empty()) std::thread(spin_into, text("spin_log")).detach();
    if (!text("device_lock").empty()) {
      device_ = Descriptor(open(text("device_lock").c_str(), O_WRONLY | O_CREAT, 0600));
      if (flock(device_.get(), LOCK_EX | LOCK_NB) != 0) throw RunError("the device is full");
    }
    if (const Path engine = Path(config_.engine_folder) / "engine";
        !config_.engine_folder.empty() && !exists(engine))
      write_file(engine, "built");
    if (text("fault_after").empty()) strike();
  }

  void set_inputs(const TensorMap& inputs) override { input_ = inputs.begin()->second; }

  TensorMap outputs() override {
    TensorMap tensors;
    for (const std::string& name : config_.outputs) {
      tensors[name] = make_tensor(input_.type, input_.shape, [&](int64_t i) {
        return value_at(input_, i) * (fault() == "wrong" ? 1.5 : 1);
      });
    }
    return tensors;
  }

  Effective effective() const override {
    return {.runtime_version = "1",
            .device = text("device").empty() ? config_.device : text("device"),
            .precision = std::string(name_of(config_.precision)),
            .threads = parse_int(text("threads")).value_or(config_.threads),
            .optimization = config_.optimization};
  }

  std::vector<Kernel> kernels() override {
    if (text("kernel_ms").empty()) return {};
    return {{"copy", "Identity", "fp32", number("kernel_ms", 0)}};
  }

  std::optional<double> device_ms() override {
    return device_ ? std::optional(0.25) : std::nullopt;
  }

 private:
  void launch() override {
    if (calls_++ == parse_int(text("fault_after"))) strike();
    sleep_ms(number("call_ms", 0.1));
  }

  void wait() override { sleep_ms(number("wait_ms", 0)); }

  std::string text(const std::string& key) const {
    const auto found = config_.runtime.options.find(key);
    return found == config_.runtime.options.end() ? "" : found->second;
  }
  double number(const std::string& key, double otherwise) const {
    return parse_double(text(key)).value_or(otherwise);
  }
  std::string fault() const {
    const bool due = parse_int(text("fault_threads")).value_or(config_.threads) == config_.threads;
    return due ? text("fault") : "";
  }
  void hold(double mb) { held_.emplace_back(static_cast<size_t>(mb * bytes_per_mb), 'x'); }

  void strike() {
    if (fault() == "refuse") throw UnsupportedError("scripted refusal");
    if (fault() == "crash") {
      std::fputs("scripted crash\n", stderr);
      std::abort();
    }
    for (int step = 0; fault() == "hog" && step < 100; ++step) {
      hold(10);
      sleep_ms(5);
    }
    while (fault() == "hang") sleep_ms(1000);
  }

  SessionConfig config_;
  Descriptor device_;
  Tensor input_;
  int64_t calls_ = 0;
  std::vector<std::string> held_;
};

class ScriptedBackend final : public Backend {
 public:
  std::string_view name() const override { return "scripted"; }
  Capabilities capabilities() const override {
    return {.devices = {{"tensorrt", {.builds_engines = true}}}};
  }
  Probe probe(const RuntimeSettings& /*settings*/) override {
    return {"1", "", {"cpu", "cuda", "tensorrt"}};
  }
  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    if (config.runtime.options.contains("computes")) return make_computing_session(*real_, config);
    return std::make_unique<ScriptedSession>(config);
  }

 private:
  std::unique_ptr<Backend> real_ = builtin_backend(reference_backend);
};

class ScriptedCompiler final : public Backend {
 public:
  std::string_view name() const override { return "scripted-compiler"; }
  Capabilities capabilities() const override {
    return {.artifact_extension = ".scripted", .compiles_ahead = true};
  }
  Probe probe(const RuntimeSettings& /*settings*/) override { return {"1", "", {"cpu"}}; }
  void compile(const SessionConfig& config, const CompileTargets& targets) override {
    write_file(targets.artifact, artifact_for(config));
  }
  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    if (map_file(config.artifact_path).view() != artifact_for(config))
      throw RunError("wrong artifact");
    return std::make_unique<ScriptedSession>(config);
  }

 private:
  static std::string artifact_for(const SessionConfig& config) {
    return format_shape(config.input_shapes.begin()->second) + std::string(400'000, '.');
  }
};

}  // namespace

std::unique_ptr<Backend> builtin_backend(std::string_view name) {
  for (auto& backend : builtin_backends()) {
    if (backend->name() == name) return std::move(backend);
  }
  throw RunError("no back end " + quote(name));
}

Backends test_backends() {
  Backends backends = builtin_backends();
  backends.push_back(std::make_unique<ScriptedBackend>());
  backends.push_back(std::make_unique<ScriptedCompiler>());
  return backends;
}

}  // namespace infermeter
