#include "measure/runner.hpp"

#include <algorithm>
#include <array>
#include <future>

#include "base/progress.hpp"
#include "base/tensor_pack.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

// A request grows until it reaches one of these, both to write and to run.
constexpr int64_t most_calls = 8192;
constexpr double most_bytes = 8 * bytes_per_mb;
constexpr Seconds longest_request{0.25};

// The files of one request.
struct Slot {
  explicit Slot(Scratch& scratch)
      : in_file(scratch.new_path(".steps")),
        out_file(scratch.new_path(".steps")),
        in(in_file.path()),
        out(out_file.path()) {}

  ScratchFile in_file;
  ScratchFile out_file;
  StepWriter in;
  StepReader out;
  int64_t first = 0;
  int64_t count = 0;
};

Seconds fill(Slot& slot, const Feed& feed) {
  const auto start = Clock::now();
  slot.in.rewind();
  if (feed.write) feed.write(slot.first, slot.count, slot.in);
  for (int64_t at = 0; !feed.write && at < slot.count; ++at)
    slot.in.add_step(feed.inputs(slot.first + at));
  return Clock::now() - start;
}

// The calls for a request, from what an earlier one took.
int64_t calls_after(const Slot& slot, size_t output_bytes, Seconds time) {
  const auto bytes = static_cast<double>(std::max(slot.in.size(), output_bytes));
  const double growth = std::min({8.0, most_bytes / bytes, longest_request / time});
  return std::clamp<int64_t>(static_cast<int64_t>(growth * static_cast<double>(slot.count)), 1,
                             most_calls);
}

// While the worker runs one request, the next is written and the outputs of the last are taken.
// With no `take`, the worker keeps summaries in place of returning the outputs.
void stream(Runtimes& runtimes, Worker& worker, SessionConfig config, const Feed& feed, Steps steps,
            const TakeOutputs& take) {
  config.state.clear();
  worker.load(config);
  steps.state = feed.state;
  std::array slots{Slot(runtimes.scratch()), Slot(runtimes.scratch())};
  const auto take_all = [&](Slot& slot, int64_t first, int64_t count) {
    if (take && count > 0)
      slot.out.for_each_step(count, [&](const TensorMap& outputs) { take(first++, outputs); });
  };
  Slot* now = &slots.front();
  Slot* other = &slots.back();
  now->count = std::min<int64_t>(feed.calls, 1);
  Seconds to_fill = fill(*now, feed);
  ProgressReport progress;
  for (int64_t calls = 1; now->count > 0; std::swap(now, other)) {
    // One who takes the outputs knows better what they are for.
    if (!take) progress.say("finding the values' ranges", share_done(now->first, feed.calls));
    steps.count = now->count;
    steps.output_file = take ? now->out_file.path() : "";
    worker.send({.action = Action::run_steps, .file = now->in_file.path(), .steps = steps});
    const int64_t last_first = std::exchange(other->first, now->first + now->count);
    const int64_t last_count =
        std::exchange(other->count, std::min(calls, feed.calls - other->first));
    const bool is_aside = feed.write && other->count > 0;
    auto filled = std::async(is_aside ? std::launch::async : std::launch::deferred,
                             [&] { return other->count > 0 ? fill(*other, feed) : Seconds(); });
    take_all(*other, last_first, last_count);
    const Reply reply = worker.receive(Action::run_steps);
    calls = calls_after(*now, reply.output_bytes, std::max(from_ms(reply.elapsed_ms), to_fill));
    to_fill = filled.get();
  }
  take_all(*other, other->first, other->count);
}

}  // namespace

void view_feed(Runtimes& runtimes, const SessionConfig& config, const Feed& feed,
               const std::vector<std::string>& unread, const TakeOutputs& take) {
  stream(runtimes, *runtimes.start_worker(), config, feed, {.unread = unread}, take);
}

void run_feed(Runtimes& runtimes, const SessionConfig& config, const Feed& feed,
              const TakeOutputs& take) {
  view_feed(runtimes, config, feed, {}, [&](int64_t call, TensorMap outputs) {
    for (auto& [name, tensor] : outputs) tensor = with_own_bytes(std::move(tensor));
    take(call, outputs);
  });
}

ValueSummaries summarise_feed(Runtimes& runtimes, const SessionConfig& config, const Feed& feed,
                              bool with_counts) {
  const auto worker = runtimes.start_worker();
  stream(runtimes, *worker, config, feed, {.counts = with_counts}, nullptr);
  const ScratchFile file(runtimes.scratch().new_path(".pack"));
  worker->ask({.action = Action::save_summaries, .file = file.path()});
  return unpack_summaries(read_pack(file.path()));
}

}  // namespace infermeter
