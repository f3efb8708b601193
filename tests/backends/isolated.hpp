#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <functional>

#include "backends/backends.hpp"
#include "base/scratch.hpp"
#include "base/writing.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "measure/for_worker/graph_facts.hpp"
#include "measure/for_worker/onnx_artifact.hpp"
#include "measure/worker.hpp"
#include "support/helpers.hpp"
#include "support/scripted_backend.hpp"

namespace infermeter {

struct Ending {
  Status status = Status::ok;
  std::string reason;
};

/// Lasts as long as the test program.
inline Scratch& test_folder() {
  static Scratch scratch;
  return scratch;
}

/// Runs `body` on a back end in a process of its own, as the product does, so that no two runtimes
/// share an address space and a crash costs one test. An assertion that fails makes it `failed`.
inline Ending run_isolated(std::string_view name, const std::function<void(Backend&)>& body) {
  constexpr unsigned timeout_s = 600;
  const Path reason_file = test_folder().new_path(".txt");
  const auto failures = [] {
    return testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count();
  };
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(timeout_s);
    const int failures_before = failures();
    std::unique_ptr<Backend> backend;
    Ending ending;
    try {
      backend = builtin_backend(name);
      body(*backend);
    } catch (const std::exception& error) {
      ending = {status_of(error), error.what()};
    }
    if (failures() > failures_before) ending = {Status::failed, "see above. " + ending.reason};
    write_file(reason_file, std::string(name_of(ending.status)) + '\n' + ending.reason);
    std::fflush(nullptr);
    _exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) return {Status::failed, errno_text()};
  if (status != 0) return {Status::crashed, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : ""};
  const std::string text(map_file(reason_file).view());
  const size_t line_end = text.find('\n');
  return {*parse_status(text.substr(0, line_end)), text.substr(line_end + 1)};
}

inline testing::AssertionResult ended_well(const Ending& ending) {
  if (ending.status == Status::ok) return testing::AssertionSuccess();
  return testing::AssertionFailure() << name_of(ending.status) << ": " << ending.reason;
}

/// Whether ./dev installs its runtime, so that no test may be skipped for the lack of it.
inline bool is_pinned(const std::string& backend) {
  return backend == "ort" || backend == "openvino" || backend == "tvm";
}

/// The same as a test, for a pinned back end.
inline void on_backend(const std::string& name, const std::function<void(Backend&)>& body) {
  EXPECT_TRUE(ended_well(run_isolated(name, body)));
}

/// Saves a model under its graph's name, and points `config` at it and at the shapes of `inputs`.
inline void set_model(SessionConfig& config, const Model& model, const TensorMap& inputs) {
  config.model_path = test_folder().folder() / (model.graph.name + ".onnx");
  save_onnx(model, config.model_path);
  config.outputs = names_of(model.graph.outputs);
  config.input_shapes.clear();
  for (const auto& [name, tensor] : inputs) config.input_shapes[name] = tensor.shape;
}

/// These do for a back end what its parent would.
inline std::unique_ptr<Session> load_on(Backend& backend, const SessionConfig& config) {
  return backend.prepare(with_graph_facts(config));
}

inline void compile_on(Backend& backend, const SessionConfig& config, const Path& artifact) {
  const auto compile = [&](const SessionConfig& staged, const Path& target) {
    backend.compile(staged, {target});
  };
  if (!backend.capabilities().saves_onnx()) return compile(config, artifact);
  save_onnx_artifact(config, backend.probe({}).layout, compile, artifact);
}

inline TensorMap run_on(Session& session, const TensorMap& inputs) {
  session.set_inputs(inputs);
  session.run();
  return session.outputs();
}

}  // namespace infermeter
