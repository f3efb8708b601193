#include "prepare/workload/checks.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/generate.hpp"

namespace infermeter {
namespace {

constexpr size_t most_kept_bytes = size_t{64} << 20U;
// Outputs come as mapped files, of which a process may have only so many, so small ones are copied.
constexpr size_t most_copied_bytes = size_t{32} << 10U;
constexpr size_t bytes_for_each_tensor = 256;
// Fewer would not show whether the outputs follow the inputs.
constexpr int64_t least_kept_calls = 2;
// Each call is one step of a sequence, and state takes many to build up.
constexpr int64_t steps_with_state = 20;
constexpr size_t most_sampled_groups = 24;

// Minus infinity is a mask, or the logarithm of a probability of 0.
bool has_overflowed(const Tensor& tensor) {
  const int64_t count = is_floating(tensor.type) ? tensor.size() : 0;
  for (int64_t i = 0; i < count; ++i) {
    if (!(value_at(tensor, i) < INFINITY)) return true;
  }
  return false;
}

}  // namespace

std::string digest_of_all(const TensorMap& tensors) {
  std::string text;
  for (const auto& entry : tensors)
    text += digest(entry.second.bytes) + join(entry.second.strings, "\n");
  return text;
}

TensorMap Checks::ask_reference(const TensorMap& inputs) const {
  if (!reference_) reference_ = open_();
  return reference_(inputs);
}

std::optional<TensorMap> Checks::try_guess(const TensorMap& inputs) const try {
  TensorMap outputs = ask_reference(inputs);
  // An output that is never finite is no fault of these values.
  const auto is_spoilt = [&](const auto& output) {
    const TensorMap& usual = calls_.front().outputs.value();
    return has_overflowed(output.second) &&
           !(usual.contains(output.first) && has_overflowed(usual.at(output.first)));
  };
  if (std::ranges::any_of(outputs, is_spoilt) ||
      std::ranges::all_of(outputs, [](const auto& each) { return has_overflowed(each.second); }))
    return std::nullopt;
  return outputs;
} catch (const CaseFailure&) {
  return std::nullopt;
}

void Checks::add(CallGroup calls, const std::optional<TensorMap>& first) {
  Group group{.calls = std::move(calls), .first_call = calls_.size()};
  const Feed& feed = group.calls.feed;
  std::vector<Call> added;
  std::set<std::string> seen;
  for (int64_t number = 0; number < feed.calls; ++number) {
    if (kept_bytes_ > most_kept_bytes && number >= least_kept_calls && group.calls.guess.empty()) {
      // A later step's outputs cannot be worked out by itself.
      if (!feed.state.empty()) break;
      added.push_back({groups_.size(), number});
      continue;
    }
    TensorMap fed = feed.inputs(number);
    for (const auto& [input, output] : feed.state) {
      if (added.empty()) break;
      if (!added.back().outputs->contains(output))
        throw UnsupportedError("--state names " + quote(output) + ", which is no tensor");
      fed[input] = added.back().outputs->at(output);
    }
    for (const auto& [name, tensor] : fed) group.shapes.emplace(name, tensor.shape);
    std::optional<TensorMap> outputs = number == 0 ? first : std::nullopt;
    if (!outputs) outputs = group.calls.guess.empty() ? ask_reference(fed) : try_guess(fed);
    if (!outputs && !feed.state.empty()) break;
    if (!outputs) continue;
    for (auto& [name, tensor] : *outputs) {
      if (tensor.bytes.size() <= most_copied_bytes)
        tensor.bytes = Blob(std::string(tensor.bytes.view()));
      kept_bytes_ += tensor.bytes.size() + bytes_for_each_tensor;
    }
    if (feed.calls == 1 || seen.insert(digest_of_all(fed)).second)
      group.distinct.push_back(*outputs);
    added.push_back({groups_.size(), number, std::move(outputs)});
  }
  if (added.empty()) return;
  group.scales = scales_of(group.distinct, group.calls.batch);
  groups_.push_back(std::move(group));
  append(calls_, std::move(added));
}

void Checks::add_witness(const TensorMap& inputs) {
  if (auto outputs = try_guess(inputs)) groups_.back().distinct.push_back(std::move(*outputs));
}

void Checks::add_if_telling(CallGroup group) {
  const size_t groups = groups_.size();
  const size_t told = telling().size();
  add(std::move(group));
  if (groups_.size() == groups || telling().size() > told) return;
  calls_.resize(groups_.back().first_call);
  groups_.pop_back();
}

Checks::Calls Checks::all() const {
  Calls calls(calls_.size());
  std::iota(calls.begin(), calls.end(), 0);
  return calls;
}

Checks::Calls Checks::some(size_t of_each) const {
  Calls calls;
  for (size_t index = 0; index < groups_.size(); ++index) {
    const Group& group = groups_[index];
    // Samples of many sizes make as many groups.
    if (index >= most_sampled_groups && group.calls.guess.empty()) continue;
    const size_t end = index + 1 < groups_.size() ? groups_[index + 1].first_call : calls_.size();
    const auto kept = static_cast<size_t>(
        std::count_if(calls_.begin() + static_cast<ptrdiff_t>(group.first_call),
                      calls_.begin() + static_cast<ptrdiff_t>(end),
                      [](const Call& call) { return call.outputs.has_value(); }));
    const bool has_state = !group.calls.feed.state.empty();
    const size_t count = std::min(kept, of_each * (has_state ? steps_with_state : 1));
    for (size_t n = 0; n < count; ++n)
      calls.push_back(group.first_call + (has_state ? n : n * kept / count));
  }
  return calls;
}

TensorMap Checks::expected(size_t call) const {
  const Call& each = calls_.at(call);
  return each.outputs ? *each.outputs : ask_reference(inputs(call));
}

int64_t Checks::samples_in(size_t call) const {
  const CallGroup& group = group_of(call);
  if (group.samples == 0 || !group.feed.state.empty()) return group.batch;
  return std::clamp<int64_t>(group.samples - calls_[call].number * group.batch, 0, group.batch);
}

std::vector<TensorMap> Checks::kept_outputs() const {
  std::vector<TensorMap> outputs;
  for (const Group& group : groups_) append(outputs, group.distinct);
  return outputs;
}

std::set<std::string> Checks::telling() const {
  std::set<std::string> names = telling_outputs(kept_outputs());

  if (!groups_.empty() && groups_.front().calls.is_given) names.merge(telling_in(groups_.front()));
  return names;
}

std::vector<Checks::Stretch> Checks::stretches(const Calls& calls, bool needs_one_shape) const {
  std::vector<Stretch> found;
  for (const size_t call : calls) {
    const Group& group = groups_[calls_.at(call).group];
    const StateLinks& state = group.calls.feed.state;
    const auto goes_on = [&](size_t last) {
      if (!state.empty()) return calls_[last].group == calls_[call].group;
      return !needs_one_shape || shapes_of(last) == group.shapes;
    };
    if (found.empty() || !goes_on(found.back().calls.back())) found.push_back({{.state = state}});
    Calls& list = found.back().calls;
    const size_t next = list.empty() ? group.first_call : list.back() + 1;
    for (size_t each = state.empty() ? call : next; each <= call; ++each) list.push_back(each);
  }
  for (Stretch& stretch : found) {
    stretch.feed.calls = std::ssize(stretch.calls);
    stretch.feed.inputs = [this, list = stretch.calls](int64_t place) {
      return inputs(list[place]);
    };
  }
  return found;
}

void Checks::run(Runtimes& runtimes, SessionConfig config, const Calls& calls,
                 const Take& take) const {
  const bool needs_one_shape = runtimes.capabilities(config.backend).fixes_shapes;
  for (const Stretch& stretch : stretches(calls, needs_one_shape)) {
    config.input_shapes = shapes_of(stretch.calls.front());
    run_feed(runtimes, config, stretch.feed,
             [&](int64_t place, const TensorMap& outputs) { take(stretch.calls[place], outputs); });
  }
  close();
}

Feed feed_of(const FeedPlan& plan, const StateLinks& state, int64_t calls, uint64_t seed) {
  return {calls, [plan, seed](int64_t call) { return inputs_of_call(plan, call, seed); }, state};
}

CallGroup guessed_calls(const Variant& variant, const StateLinks& state, uint64_t seed) {
  const int64_t calls = state.empty() ? 3 : steps_with_state;
  return {.feed = feed_of(variant.plan, state, calls, seed),
          .guess = variant.name,
          .batch = variant.plan.batch,
          .is_unlikely = variant.is_unlikely};
}

CallGroup given_calls(const FeedPlan& plan, const StateLinks& state, uint64_t seed) {
  const int64_t calls = std::max<int64_t>((given_samples(plan) + plan.batch - 1) / plan.batch, 1);
  return {.feed = feed_of(plan, state, calls, seed),
          .is_given = has_samples(plan),
          .batch = plan.batch,
          .samples = given_samples(plan)};
}

Checks::Reference as_reference(std::shared_ptr<Reference> model) {
  return [model = std::move(model)](const TensorMap& inputs) { return model->run(inputs); };
}

Checks::Reference open_reference(Runtimes& runtimes, const SessionConfig& config) {
  return as_reference(std::make_shared<Reference>(runtimes, config));
}

}  // namespace infermeter
