#include "commands/pairs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/lists.hpp"
#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "inputs/generate.hpp"
#include "prepare/scoring/feeds.hpp"
#include "result/gate.hpp"
#include "result/like_work.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// An old graph that was put beside a new one reads the new weights, and so is not the old model.
std::string describe_shared_weights(const ModelSource& a, const ModelSource& b) {
  if (!a.has_external_data() || !b.has_external_data()) return "";
  const std::vector<Path> of_a = a.files();
  const std::vector<Path> of_b = b.files();
  if (same_file(of_a.front(), of_b.front())) return "";
  for (const Path& file : of_a | std::views::drop(1)) {
    // A store may link equal files in different folders, and those are each model's own.
    const auto is_it = [&](const Path& other) { return follow_links(file) == follow_links(other); };
    if (std::ranges::none_of(of_b, is_it)) continue;
    return fmt::format(
        "{} and {} both read the weights in {}, so one may have the other's; put each model in a "
        "folder with its own weights",
        quote(a.name()), quote(b.name()), quote(file.filename().string()));
  }
  return "";
}

// The outputs of a run of calls that shows what the timed call alone cannot: every one of the
// user's samples, and the state once it is no longer zero. None when that call shows it all.
// They are mapped from a file.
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
             append(outputs, read_steps(pack.path(), held.size()));
             held.clear();
             held_bytes = 0;
           });
  return outputs;
}

}  // namespace

Pairs::Pairs(const SweepPlan& plan, Result& result)
    : options_(plan.options()),
      result_(result),
      count_(plan.rows().size() / 2),
      outputs_(2 * count_),
      differences_(count_) {
  for (size_t pair = 0; pair < count_; ++pair) {
    shared_weights_.push_back(describe_shared_weights(*plan.rows()[pair].model->source,
                                                      *plan.rows()[count_ + pair].model->source));
    if (!shared_weights_.back().empty()) result.warn(warning::unlike_work, shared_weights_.back());
  }
  for (const Comparison& saved : result.comparisons) {
    if (saved.difference.rel_l2 && saved.b == saved.a + count_)
      differences_[saved.a] = saved.difference;
  }
}

bool Pairs::needs_outputs(size_t row) const {
  const size_t twin = (row + count_) % (2 * count_);
  return !differences_[row % count_] && !outputs_[row] &&
         result_.records[twin].status == Status::ok;
}

void Pairs::add_later_calls(size_t row, Runtimes& runtimes, const PreparedCase& prepared) try {
  if (needs_outputs(row)) later_outputs_[row] = run_later_calls(runtimes, prepared);
} catch (const CaseFailure& failure) {
  lack_outputs(row, failure.what());
}

void Pairs::add_outputs(size_t row, const PreparedCase& prepared, const TensorMap& outputs) {
  std::vector<TensorMap> later = std::exchange(later_outputs_[row], {});
  if (!needs_outputs(row)) return;
  outputs_[row] = {outputs, prepared.config.outputs, prepared.work->is_random, std::move(later)};
  auto& a = outputs_[row % count_];
  auto& b = outputs_[count_ + row % count_];
  if (!a || !b) return;
  differences_[row % count_] = difference_of(*a, *b);
  a.reset();
  b.reset();
}

void Pairs::lack_outputs(size_t row, const std::string& why) {
  differences_[row % count_] = {
      .reason = fmt::format("row {} did not run on all of its inputs: {}", row + 1, why)};
}

std::optional<Comparison> Pairs::compare(size_t pair, size_t least_turns) const {
  const Record& a = result_.records[pair];
  const Record& b = result_.records[count_ + pair];
  const std::vector<double> ratios = paired_ratios(a.measurement, b.measurement);
  if (ratios.size() < least_turns) return std::nullopt;
  Comparison made{pair, count_ + pair,
                  is_sequential() ? estimate_sequential(ratios) : estimate_typical(ratios), true};
  made.difference = differences_[pair].value_or(Difference{.reason = "the outputs were not read"});
  made.mismatch = find_mismatch(a, b);
  if (!made.mismatch.empty()) {
    made.difference = {.reason = "A and B were not fed alike"};
  } else if (!shared_weights_[pair].empty()) {
    made.mismatch = shared_weights_[pair];
    made.difference = {.reason = "A and B read the same weights"};
  }
  return made;
}

bool Pairs::is_decided(size_t row) const {
  const auto comparison = compare(row % count_, first_look);
  if (!comparison) return false;
  const GateLimits but_time{.max_difference = options_.gate.max_difference};
  return !comparison->mismatch.empty() ||
         judge_comparison(result_, *comparison, but_time).outcome == GateOutcome::failed ||
         is_clear_of_limit(comparison->ratio, *options_.gate.max_slowdown);
}

void Pairs::publish() {
  result_.comparisons.clear();
  for (size_t pair = 0; pair < count_; ++pair) {
    if (auto comparison = compare(pair, 1)) result_.comparisons.push_back(std::move(*comparison));
  }
  apply_gate(result_, options_.gate);
}

void Pairs::publish(size_t row) {
  constexpr size_t pairs_for_each_change = 16;
  if (++changes_ * pairs_for_each_change >= count_) {
    changes_ = 0;
    return publish();
  }
  auto& comparisons = result_.comparisons;
  const size_t pair = row % count_;
  auto place = std::ranges::lower_bound(comparisons, pair, {}, &Comparison::a);
  if (place != comparisons.end() && place->a == pair) place = comparisons.erase(place);
  if (auto comparison = compare(pair, 1)) comparisons.insert(place, std::move(*comparison));
}

}  // namespace infermeter
