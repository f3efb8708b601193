#include "jobs/workload.hpp"

#include <fmt/format.h>

#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "model/graph.hpp"

namespace infermeter {

Workload make_workload(Lab& lab, Subject& subject, const FeedPlan& own_plan, int64_t batch,
                       uint64_t seed) {
  if (batch != own_plan.batch && !own_plan.batch_is_open) {
    throw UnsupportedError(fmt::format(
        "the model's batch is fixed at {}; export it with an open batch", own_plan.batch));
  }
  const FeedPlan plan = at_batch(own_plan, batch);
  Workload work{.model_path = subject.runnable_path(lab.scratch()),
                .inputs = ScratchFile(lab.scratch().new_path(".pack")),
                .batch = batch};
  write_pack(work.inputs.path(), generate_inputs(plan, seed));
  for (const InputPlan& input : plan.inputs) {
    work.fed.push_back({input.name, std::string(name_of(input.type)), input.shape, input.batch_axis,
                        input.shape_guessed, describe_values(input)});
    if (input.shape_guessed) {
      work.warnings.push_back("the shape of " + quote(input.name) + " is a guess; pass --shape");
    }
  }
  try {
    Reference reference(lab, work.model_path, names_of(subject.model().graph.outputs));
    work.reference = reference.run(work.inputs.path());
  } catch (const CaseFailure& failure) {
    work.warnings.push_back(fmt::format(
        "the outputs were not checked, as the reference did not run: {}", failure.what()));
  }
  return work;
}

}  // namespace infermeter
