#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/transform/batch.hpp"
#include "inputs/input_plan.hpp"
#include "measure/runtimes.hpp"

namespace infermeter {

/// A prime, so that no mix-up with a power-of-two stride lands on a copy of the same sample.
inline constexpr int64_t distinct_samples = 7;

/// Runs of a model at its own batch, on consecutive samples. A batched model is held to these.
struct SingleRuns {
  std::vector<TensorMap> inputs;
  std::vector<TensorMap> outputs;
};

/// Enough runs to cover `samples`. Throws CaseFailure.
SingleRuns run_singly(Reference& original, const FeedPlan& plan, int64_t samples, uint64_t seed);
/// The same on samples that all differ. It takes the user's own samples or other ranges of values,
/// where those make more of the outputs tell the samples apart.
SingleRuns run_distinct(Reference& original, const Model& model, const FeedPlan& plan,
                        int64_t samples, uint64_t seed);

/// Runs on some of the user's own samples, and a few on each usual variant that the model takes.
std::vector<SingleRuns> run_further(Reference& original, const Model& model, const FeedPlan& plan,
                                    int64_t most_samples, uint64_t seed);

/// One value of each run.
std::vector<Tensor> across(const std::vector<TensorMap>& runs, const std::string& name);

/// 0, 1, ..., `distinct` - 1, 0, 1, ..., for a batch.
std::vector<int64_t> sample_order(int64_t batch, int64_t distinct);

/// One batch that holds the runs' samples in that order, and what `model` should give for it.
TensorMap batch_inputs(const SingleRuns& runs, const FeedPlan& plan,
                       std::span<const int64_t> order);
TensorMap expected_outputs(const SingleRuns& runs, const BatchedModel& model, int64_t own_batch,
                           std::span<const int64_t> order);

/// The error that batching may add by rounding alone, in a model of this precision.
double rounding_tolerance(const Model& model);

/// Whether the runs' outputs differ by enough that a mix-up of samples would show in them.
bool tells_samples_apart(const SingleRuns& runs, double tolerance);

/// `tolerance`, or less where the samples' values of that output are so alike that mixing them
/// would stay within it.
double bound_for(const SingleRuns& runs, const std::string& output, double tolerance);

/// The first output that is further from `expected` than its bound.
std::optional<std::string> find_mismatch(const TensorMap& got, const TensorMap& expected,
                                         const SingleRuns& runs, double tolerance);

}  // namespace infermeter
