#include "jobs/convert.hpp"

#include <fmt/format.h>

#include "accuracy/output_error.hpp"
#include "base/text.hpp"
#include "data/generate.hpp"
#include "jobs/setup.hpp"

namespace infermeter {
namespace {

// For a model that already takes the batch, only its declarations change.
Model declare_batch(Model model, const FeedPlan& plan, int64_t batch) {
  std::set<std::string> batch_names;
  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    auto& dims = model.graph.inputs[i].dims;
    if (!plan.inputs[i].batch_axis || !dims) continue;
    Dimension& dim = (*dims)[*plan.inputs[i].batch_axis];
    batch_names.insert(dim.name);
    dim = {batch};
  }
  for (ValueInfo& output : model.graph.outputs) {
    for (size_t axis = 0; output.dims && axis < output.dims->size(); ++axis) {
      Dimension& dim = (*output.dims)[axis];
      const bool named = !dim.name.empty() && batch_names.contains(dim.name);
      if (dim.size < 0 && named && (axis == 0 || contains(lower(dim.name), "batch"))) dim = {batch};
    }
  }
  return model;
}

Conversion keep_graph(Lab& lab, Setup& setup, std::optional<int64_t> batch) {
  Subject& subject = setup.subject();
  const int64_t size = batch > 0 ? *batch : setup.plan().batch;
  const Workload work = setup.workload(size);
  if (!work.reference) {
    throw RunError(fmt::format("cannot check the result, as the original does not run: {}{}",
                               work.unchecked, work.advice.empty() ? "" : "; " + work.advice));
  }
  Conversion conversion{subject.model(), subject.changes(), {}};
  if (batch > 0 && setup.plan().batch_is_open) {
    conversion.model = declare_batch(subject.model(), setup.plan(), size);
    conversion.changes.push_back(fmt::format("batch fixed at {}", size));
  }
  const ScratchFile file = subject.stage(conversion.model, lab.scratch());
  Reference converted(lab, file.path(), names_of(conversion.model.graph.outputs));
  const OutputCheck check = check_outputs(converted.run(work.inputs.path()), *work.reference);
  if (check.error.rel_l2 > rounding_tolerance(conversion.model)) {
    throw RunError(fmt::format("output {} differs from the original's, so nothing was written",
                               quote(check.worst_output)));
  }
  return conversion;
}

Conversion rewrite_graph(Lab& lab, Setup& setup, int64_t batch) {
  Subject& subject = setup.subject();
  if (batch > 0) setup.check_room(batch);
  Batcher& batcher = setup.batcher();
  BatchedModel model = batcher.rewrite(batch);
  const ScratchFile file = subject.stage(model.model, lab.scratch());
  for (const int64_t size : batch > 0 ? std::vector{batch} : std::vector<int64_t>{1, 2, 5}) {
    batcher.check(model, file.path(), size);
  }
  Conversion conversion{{}, subject.changes(), batcher.warnings(model)};
  std::ranges::move(batcher.describe(model), std::back_inserter(conversion.changes));
  for (size_t i = 0; i < model.model.graph.inputs.size(); ++i) {
    const InputPlan& input = batcher.plan().inputs[i];
    if (!input.shape_guessed) continue;
    conversion.warnings.push_back(
        fmt::format("the rewrite fixes {} at the guess {}; choose its size with --shape or --dim",
                    quote(input.name), format_dims(model.model.graph.inputs[i])));
  }
  conversion.model = std::move(model.model);
  return conversion;
}

}  // namespace

Conversion convert_model(Lab& lab, Subject& subject, const InputOptions& inputs,
                         std::optional<int64_t> batch) {
  check_option_names({&subject.model()}, inputs);
  Setup setup(lab, subject, inputs);
  return !batch || setup.takes_batch(*batch) ? keep_graph(lab, setup, batch)
                                             : rewrite_graph(lab, setup, *batch);
}

std::optional<Path> weights_path(const Subject& subject, const Path& output) {
  return subject.has_external_data() ? std::optional<Path>(output.string() + ".data")
                                     : std::nullopt;
}

void save_conversion(const Conversion& conversion, const Subject& subject, const Path& output) {
  std::optional<WeightFile> weights;
  if (const auto path = weights_path(subject, output)) weights.emplace(conversion.model, *path);
  save_onnx(conversion.model, output, weights ? &*weights : nullptr);
}

}  // namespace infermeter
