#include "measure/runner.hpp"

#include <algorithm>

#include "base/tensor_pack.hpp"

namespace infermeter {
namespace {

// A request grows until it reaches one of these.
constexpr int64_t most_calls = 1024;
constexpr size_t most_bytes = size_t{4} << 20U;
constexpr Seconds longest_request{0.25};

size_t bytes_of(const std::vector<TensorMap>& steps) {
  size_t bytes = 0;
  for (const TensorMap& step : steps) {
    for (const auto& entry : step) bytes += entry.second.bytes.size();
  }
  return bytes;
}

// With no `take`, the worker keeps summaries in place of returning the outputs.
void stream(Runtimes& runtimes, Worker& worker, SessionConfig config, const Feed& feed,
            const std::function<void(int64_t, const TensorMap&)>& take, bool with_counts = false) {
  config.state.clear();
  worker.load(config);
  const ScratchFile in(runtimes.scratch().new_path(".pack"));
  const ScratchFile out(runtimes.scratch().new_path(".pack"));
  for (int64_t done = 0, count = 1; done < feed.calls;) {
    std::vector<TensorMap> steps(std::min(count, feed.calls - done));
    for (int64_t i = 0; i < std::ssize(steps); ++i) steps[i] = feed.inputs(done + i);
    write_steps(in.path(), steps);
    size_t bytes = bytes_of(steps);
    const Reply reply =
        worker.ask({.action = Action::run_steps,
                    .file = in.path(),
                    .steps = {steps.size(), feed.state, take ? out.path() : "", with_counts}});
    if (take) {
      steps = read_steps(out.path(), steps.size());
      bytes += bytes_of(steps);
      for (int64_t i = 0; i < std::ssize(steps); ++i) take(done + i, steps[i]);
    }
    done += std::ssize(steps);
    if (count < most_calls && bytes < most_bytes && from_ms(reply.elapsed_ms) < longest_request)
      count *= 2;
  }
}

}  // namespace

void run_feed(Runtimes& runtimes, const SessionConfig& config, const Feed& feed,
              const std::function<void(int64_t, const TensorMap&)>& take) {
  stream(runtimes, *runtimes.start_worker(), config, feed, take);
}

ValueSummaries summarise_feed(Runtimes& runtimes, const SessionConfig& config, const Feed& feed,
                              bool with_counts) {
  const auto worker = runtimes.start_worker();
  stream(runtimes, *worker, config, feed, nullptr, with_counts);
  const ScratchFile file(runtimes.scratch().new_path(".pack"));
  worker->ask({.action = Action::save_summaries, .file = file.path()});
  return unpack_summaries(read_pack(file.path()));
}

}  // namespace infermeter
