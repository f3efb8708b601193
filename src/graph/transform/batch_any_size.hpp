#pragma once

// `rewrite_batch` fixes every size but the batch. These give a batch to a model whose other sizes
// must stay open, or that has an input which decides sizes. `fixed` is its rewrite at `open_batch`,
// which shows where the samples lie. The results are unchecked.

#include "graph/transform/batch.hpp"

namespace infermeter {

/// The graph as it is, but that each Reshape copies the batch. Many exports need no more.
BatchedModel declare_batch(const Model& model, const Facts& facts, const BatchedModel& fixed,
                           int64_t own_batch, int64_t batch);

/// The whole graph in a Loop over the samples, which suits any model whose own batch is 1.
BatchedModel loop_over_batch(const Model& model, const Facts& facts, const BatchedModel& fixed,
                             int64_t batch);

}  // namespace infermeter
