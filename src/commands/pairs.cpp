#include "commands/pairs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/lists.hpp"
#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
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

// The outputs of many calls, mapped from a few files.
class HeldOutputs {
 public:
  explicit HeldOutputs(Scratch& scratch) : scratch_(scratch) {}

  void add(const TensorMap& outputs) {
    constexpr size_t most_held_bytes = size_t{16} << 20U;
    for (const auto& output : held_.emplace_back(outputs)) bytes_ += output.second.bytes.size();
    if (bytes_ >= most_held_bytes) save();
  }

  std::vector<TensorMap> take() {
    save();
    return std::move(saved_);
  }

 private:
  void save() {
    if (held_.empty()) return;
    const ScratchFile pack(scratch_.new_path(".pack"));
    TensorMap all;
    const auto key = [](size_t call, const std::string& name) {
      return fmt::format("{}/{}", call, name);
    };
    for (size_t call = 0; call < held_.size(); ++call) {
      for (const auto& [name, tensor] : held_[call]) all[key(call, name)] = tensor;
    }
    write_pack(pack.path(), all);
    all = read_pack(pack.path());
    for (size_t call = 0; call < held_.size(); ++call) {
      for (auto& [name, tensor] : held_[call]) tensor = all.at(key(call, name));
    }
    append(saved_, std::move(held_));
    held_.clear();
    bytes_ = 0;
  }

  Scratch& scratch_;
  std::vector<TensorMap> saved_;
  std::vector<TensorMap> held_;
  size_t bytes_ = 0;
};

// Makes the calls that show what the timed one alone cannot: every one of the user's samples, the
// state once it is no longer zero, and the inputs that it took to exercise the model.
SideOutputs run_later_calls(Runtimes& runtimes, const PreparedCase& prepared) {
  constexpr int64_t calls_with_state = 4;
  const Workload& work = *prepared.work;
  Feed feed = timed_calls(work).feed;
  const Checks::Calls others = prepared.calls_from(feed.calls);
  feed.state = prepared.config.state;
  if (!feed.state.empty()) feed.calls = std::max(feed.calls, calls_with_state);

  SideOutputs side;
  HeldOutputs held(runtimes.scratch());
  const auto hold = [&](auto, const TensorMap& outputs) { held.add(outputs); };
  if (feed.calls > 1) run_feed(runtimes, prepared.config, feed, hold);
  side.later = held.take();
  if (others.empty()) return side;
  work.checks->run(runtimes, prepared.config, others, hold);
  const std::vector<TensorMap> outputs = held.take();
  for (size_t index = 0; index < others.size(); ++index) {
    // The user's samples come in one order on both sides, whatever types they are cast to.
    const size_t call = others[index];
    const bool is_guess = !work.checks->group_of(call).guess.empty();
    side.further[is_guess ? digest_of_all(work.checks->inputs(call)) : std::to_string(call)] =
        outputs[index];
  }
  return side;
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
  SideOutputs side = std::exchange(later_outputs_[row], {});
  if (!needs_outputs(row)) return;
  side.tensors = outputs;
  side.declared = prepared.config.outputs;
  side.batch = prepared.work->batch;
  if (const auto& checks = prepared.work->checks)
    side.timed_call_tells = !checks->telling_at_first().empty();
  side.is_random = prepared.work->is_random;
  outputs_[row] = std::move(side);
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
