#pragma once

// A model can declare an open batch, and still have a batch of 1 written into its graph, drop
// samples or mix them.

#include "prepare/workload/samples.hpp"

namespace infermeter {

enum class OpenBatch { works, mixes_samples, fails };

/// Runs `original` on a batch of the runs' samples, and holds it to what they gave singly. Throws
/// CaseFailure when a limit is met.
OpenBatch try_open_batch(Reference& original, const Model& model, const FeedPlan& plan,
                         const SingleRuns& runs, int64_t batch);

}  // namespace infermeter
