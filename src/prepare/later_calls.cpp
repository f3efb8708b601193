#include "prepare/later_calls.hpp"

#include <algorithm>

#include "base/tensor_pack.hpp"
#include "inputs/generate.hpp"
#include "prepare/scoring/feeds.hpp"
#include "runtime/steps.hpp"

namespace infermeter {

std::vector<TensorMap> run_later_calls(Runtimes& runtimes, const PreparedCase& prepared) {
  constexpr int64_t calls_with_state = 4;
  constexpr size_t most_held_bytes = size_t{16} << 20U;
  const Workload& work = *prepared.work;
  const StateLinks& state = prepared.config.state;
  const int64_t calls = std::max((given_samples(work.plan) + work.plan.batch - 1) / work.plan.batch,
                                 state.empty() ? 1 : calls_with_state);
  if (calls == 1) return {};

  // The other inputs keep the values of the timed call, which both sides of a comparison share.
  FeedPlan sampled = work.plan;
  std::erase_if(sampled.inputs, [](const InputPlan& input) {
    return input.fill.kind != Fill::Kind::samples || input.fill.is_excerpt;
  });
  const Feed samples = generated_feed(sampled, state, calls, 0);
  const TensorMap timed = read_pack(work.inputs.path());
  const auto inputs = [&](int64_t call) {
    TensorMap tensors = samples.inputs(call);
    tensors.insert(timed.begin(), timed.end());
    return tensors;
  };

  std::vector<TensorMap> outputs;
  std::vector<TensorMap> held;
  size_t held_bytes = 0;
  run_feed(runtimes, prepared.config, {calls, inputs, state},
           [&](int64_t call, const TensorMap& made) {
             for (const auto& output : held.emplace_back(made))
               held_bytes += output.second.bytes.size();
             if (held_bytes < most_held_bytes && call + 1 < calls) return;
             const ScratchFile pack(runtimes.scratch().new_path(".pack"));
             write_steps(pack.path(), held);
             std::ranges::move(read_steps(pack.path(), held.size()), std::back_inserter(outputs));
             held.clear();
             held_bytes = 0;
           });
  return outputs;
}

}  // namespace infermeter
