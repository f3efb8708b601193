#pragma once

#include "data/input_plan.hpp"
#include "jobs/subject.hpp"
#include "predict/predictor.hpp"

namespace infermeter {

struct SizedSubject {
  SizedModel sized;
  FeedPlan plan;
};

/// A model at the sizes that `bench` would give it, found on shapes alone. A fixed batch is
/// rewritten, unchecked. `batch` is 0 for the model's own. Throws InputError and UnsupportedError.
SizedSubject size_subject(const Subject& subject, const InputOptions& options, int64_t batch);

}  // namespace infermeter
