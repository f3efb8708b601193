#include "measure/worker.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/signals.hpp"
#include "base/tensor_pack.hpp"
#include "measure/for_worker/graph_facts.hpp"

namespace infermeter {

Status status_of(const std::exception& error) {
  if (const auto* failure = dynamic_cast<const CaseFailure*>(&error)) return failure->status;
  const bool unsupported = dynamic_cast<const UnsupportedError*>(&error) != nullptr;
  return unsupported ? Status::unsupported : Status::failed;
}

bool attempt(Record& record, const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const std::bad_alloc&) {
    record.fail(Status::failed, "out of memory; try a smaller batch");
  } catch (const std::exception& error) {
    record.fail(status_of(error), error.what());
  }
  return false;
}

Reply Worker::ask(const Request& request) {
  send(request);
  return receive(request.action);
}

Reply Worker::load(const SessionConfig& config) {
  begin_load(config);
  return finish_load();
}

void Worker::begin_load(const SessionConfig& config) {
  has_one_thread_ = config.streams == 1;
  send({.action = Action::load, .config = with_graph_facts(config)});
}

Reply Worker::finish_load() {
  Reply reply = receive(Action::load);
  effective_ = reply.effective;
  has_one_thread_ = has_one_thread_ && effective_.threads == 1;
  return reply;
}

double Worker::first_run(const Path& inputs) {
  return ask({.action = Action::first_run, .file = inputs}).elapsed_ms;
}

TensorMap Worker::outputs(Scratch& scratch) {
  const ScratchFile file(scratch.new_path(".pack"));
  ask({.action = Action::save_outputs, .file = file.path()});
  return read_pack(file.path());
}

TensorMap Worker::run(const Path& inputs, Scratch& scratch) {
  first_run(inputs);
  return outputs(scratch);
}

TensorMap Worker::run(const TensorMap& inputs, Scratch& scratch) {
  const ScratchFile pack(scratch.new_path(".pack"));
  write_pack(pack.path(), inputs);
  return run(pack.path(), scratch);
}

Reply Worker::time_round(const Round& round, int& cpu) {
  while (true) {
    const int suspensions = suspension_count();
    // Processors are disturbed one by one, so rounds can be compared only on the same one. With
    // more threads, the choice of processors is the pool's.
    Reply reply = ask({.action = Action::round, .round = round, .cpu = has_one_thread_ ? cpu : -1});
    if (has_one_thread_) cpu = reply.cpu;
    if (suspension_count() == suspensions) return reply;
  }
}

std::vector<Kernel> Worker::kernels() {
  return with_settled_precisions(ask({.action = Action::kernels}).kernels);
}

std::vector<double> calls_ms_of(const Reply& round) {
  return map_list(round.times_ns,
                  [](int64_t ns) { return static_cast<double>(std::max<int64_t>(ns, 1)) / 1e6; });
}

}  // namespace infermeter
