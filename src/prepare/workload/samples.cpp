#include "prepare/workload/samples.hpp"

#include <algorithm>
#include <numeric>

#include "base/lists.hpp"
#include "inputs/generate.hpp"
#include "inputs/variants.hpp"
#include "result/output_error.hpp"

namespace infermeter {
namespace {

// A batched result must be this much nearer to its own sample's than another sample's is,
constexpr double share_of_spread = 0.1;
// but never nearer than this share of the tolerance.
constexpr double tightest_share = 0.05;

Tensor join_flat(const std::vector<Tensor>& runs, std::span<const int64_t> order) {
  std::vector<Tensor> parts;
  for (const int64_t sample : order)
    parts.emplace_back(runs.at(sample)).shape = {runs[sample].size()};
  return concatenate(parts, 0);
}

}  // namespace

SingleRuns run_singly(Reference& original, const FeedPlan& plan, int64_t samples, uint64_t seed) {
  const int64_t count = (samples + plan.batch - 1) / plan.batch;
  const TensorMap all = generate_inputs(at_batch(plan, count * plan.batch), seed);
  SingleRuns runs;
  std::vector<int64_t> slice(plan.batch);
  for (int64_t run = 0; run < count; ++run) {
    std::iota(slice.begin(), slice.end(), run * plan.batch);
    TensorMap& inputs = runs.inputs.emplace_back(all);
    for (const InputPlan& input : plan.inputs) {
      if (input.batch_axis) inputs[input.name] = take(all.at(input.name), *input.batch_axis, slice);
    }
    runs.outputs.push_back(original.run(inputs));
  }
  return runs;
}

SingleRuns run_distinct(Reference& original, const Model& model, const FeedPlan& plan,
                        int64_t samples, uint64_t seed) {
  std::optional<SingleRuns> best;
  const auto score = [](const SingleRuns& runs) { return telling_outputs(runs.outputs).size(); };
  const auto is_settled_by = [&](const FeedPlan& each, bool may_fail) {
    try {
      SingleRuns runs = run_singly(original, each, samples, seed);
      if (!best || score(runs) > score(*best)) best = std::move(runs);
    } catch (const CaseFailure& failure) {
      if (failure.is_at_limit() || !may_fail) throw;
    }
    return best && !leaves_idle(best->outputs.front(), telling_outputs(best->outputs));
  };
  const FeedPlan distinct = with_distinct_samples(plan);
  if (is_settled_by(distinct, true) || is_settled_by(plan, best.has_value())) return best.value();
  for (const auto variants_of : {usual_variants, further_variants}) {
    for (const Variant& variant : variants_of(model, distinct)) {
      if (is_settled_by(variant.plan, true)) return best.value();
    }
  }
  return best.value();
}

std::vector<SingleRuns> run_further(Reference& original, const Model& model, const FeedPlan& plan,
                                    int64_t most_samples, uint64_t seed) {
  const auto overflows = [](const TensorMap& run) { return find_non_finite(run).has_value(); };
  std::vector<SingleRuns> trials;
  if (const int64_t given = given_samples(plan); given > 1)
    trials.push_back(run_singly(original, plan, std::min(given, most_samples), seed));
  for (const Variant& variant : usual_variants(model, plan)) {
    try {
      SingleRuns runs = run_singly(original, variant.plan, 2 * plan.batch, seed);
      // A model that shares a peak or a threshold across its batch shows that only on unlike
      // samples.
      FeedPlan usual = variant.plan;
      for (size_t index = 0; index < usual.inputs.size(); ++index) {
        if (usual.inputs[index].batch_axis) usual.inputs[index] = plan.inputs[index];
      }
      SingleRuns more = run_singly(original, usual, plan.batch, seed);
      append(runs.inputs, std::move(more.inputs));
      append(runs.outputs, std::move(more.outputs));
      if (std::ranges::none_of(runs.outputs, overflows)) trials.push_back(std::move(runs));
    } catch (const CaseFailure&) {
      continue;  // The model is not meant for these values.
    }
  }
  return trials;
}

std::vector<Tensor> across(const std::vector<TensorMap>& runs, const std::string& name) {
  return map_list(runs, [&](const TensorMap& run) { return run.at(name); });
}

std::vector<int64_t> sample_order(int64_t batch, int64_t distinct) {
  std::vector<int64_t> order(batch);
  for (int64_t i = 0; i < batch; ++i) order[i] = i % distinct;
  return order;
}

TensorMap batch_inputs(const SingleRuns& runs, const FeedPlan& plan,
                       std::span<const int64_t> order) {
  TensorMap inputs = runs.inputs.front();
  for (const InputPlan& input : plan.inputs) {
    if (!input.batch_axis) continue;
    inputs[input.name] =
        assemble_samples(across(runs.inputs, input.name), {*input.batch_axis}, plan.batch, order);
  }
  return inputs;
}

TensorMap expected_outputs(const SingleRuns& runs, const BatchedModel& model, int64_t own_batch,
                           std::span<const int64_t> order) {
  TensorMap outputs = runs.outputs.front();
  for (auto& [name, tensor] : outputs) {
    if (model.joined_outputs.contains(name)) {
      tensor = join_flat(across(runs.outputs, name), order);
    } else if (model.values.contains(name)) {
      tensor = assemble_samples(across(runs.outputs, name), model.values.at(name).layout, own_batch,
                                order);
    }
  }
  return outputs;
}

double rounding_tolerance(const Model& model) {
  const Precision precision = precision_of(model);
  return precision == Precision::fp32 || precision == Precision::fp64 ? 1e-3 : 1e-2;
}

bool tells_samples_apart(const SingleRuns& runs, double tolerance) {
  const double spread = check_outputs(runs.outputs.back(), runs.outputs.front()).error.rel_l2;
  return share_of_spread * spread >= tightest_share * tolerance;
}

double bound_for(const SingleRuns& runs, const std::string& output, double tolerance) {
  const TensorMap& first = runs.outputs.front();
  const TensorMap& last = runs.outputs.back();
  const bool comparable =
      runs.outputs.size() > 1 && first.contains(output) && last.contains(output);
  const double spread = comparable ? tensor_error(last.at(output), first.at(output)).rel_l2 : 1;
  return std::clamp(share_of_spread * spread, tightest_share * tolerance, tolerance);
}

std::optional<std::string> find_mismatch(const TensorMap& got, const TensorMap& expected,
                                         const SingleRuns& runs, double tolerance) {
  for (const auto& [name, want] : expected) {
    if (!got.contains(name) ||
        tensor_error(got.at(name), want).rel_l2 > bound_for(runs, name, tolerance))
      return name;
  }
  return std::nullopt;
}

}  // namespace infermeter
