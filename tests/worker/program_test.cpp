// infermeter-worker, the program that is a worker alone.

#include "backends/isolated.hpp"
#include "base/process.hpp"
#include "base/tensor_pack.hpp"
#include "graph/core/builder.hpp"

namespace infermeter {
namespace {

Path worker_program() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("infermeter-worker");
}

}  // namespace

TEST(WorkerProgram, ServesALoadAndARoundOverPipes) {
  GraphBuilder b("negation");
  b.output(b.add("Neg", {b.input("x", float32, {2})}), "y", float32, {2});
  const TensorMap inputs = {{"x", floats({2}, {1, -2})}};
  SessionConfig config{.backend = "ort"};
  set_model(config, b.finish(), inputs);
  const Path pack = test_folder().new_path(".pack");
  write_pack(pack, inputs);

  // ssh would give it pipes, and not a socket.
  ChildProcess worker({"/bin/sh", "-c", R"(cat | "$0" | cat)", worker_program()});
  const auto ask = [&](const Request& request) {
    worker.channel().send(encode(request));
    const auto message = worker.channel().receive(std::chrono::minutes(1));
    if (!message) throw RunError("it gave no answer, and printed: " + worker.last_output());
    Reply reply = decode_reply(*message);
    EXPECT_EQ(reply.status, Status::ok) << reply.reason;
    return reply;
  };
  EXPECT_EQ(ask({.action = Action::load, .config = config}).effective.device, "cpu");
  ask({.action = Action::first_run, .file = pack});
  EXPECT_EQ(
      ask({.action = Action::round, .round = {.max_calls = 5, .duration_ms = 1e5}}).times_ns.size(),
      5);
  ask({.action = Action::save_outputs, .file = pack});
  EXPECT_EQ(values_of(read_pack(pack).at("y")), (std::vector<double>{-1, 2}));
}

TEST(WorkerProgram, LinksNothingThatReadsModelsOrData) {
  const std::string linked = run_to_end({"/usr/bin/env", "ldd", worker_program()}, "/").output;
  EXPECT_TRUE(contains(linked, "libc.so")) << linked;
  for (const char* library : {"libonnx", "libprotobuf", "libzip", "libjpeg", "libpng"})
    EXPECT_FALSE(contains(linked, library)) << linked;
}

TEST(WorkerProgram, SaysWhatItIsForWhenItIsGivenArguments) {
  const Completion ended = run_to_end({worker_program(), "--help"}, "/");
  EXPECT_EQ(WEXITSTATUS(ended.status), 2);
  EXPECT_TRUE(contains(ended.output, "speaks only to infermeter")) << ended.output;
}

}  // namespace infermeter
