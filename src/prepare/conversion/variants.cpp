#include "prepare/conversion/variants.hpp"

namespace infermeter {

Variants::Variants(Runtimes& runtimes, WorkloadBuilder& builder, const PrecisionOptions& options,
                   const DataSet* data, StateLinks state)
    : runtimes_(runtimes),
      builder_(builder),
      options_(options),
      data_(data),
      state_(std::move(state)) {}

Converted Variants::convert(Case target) {
  const int64_t batch = target.batch;
  const bool is_rewritten = !builder_.takes_batch(batch);
  std::unique_ptr<Converter>& converter = is_rewritten ? opened_ : as_it_is_;
  const FeedPlan& plan = is_rewritten ? builder_.batcher().plan() : builder_.plan();
  if (!converter) {
    converter = std::make_unique<Converter>(
        runtimes_,
        is_rewritten ? builder_.batcher().rewrite(open_batch).model : builder_.source().model(),
        Samples{plan, data_, state_, builder_.options().seed}, options_);
  }
  if (batch == open_batch) target.batch = plan.batch;
  Converted converted = *converter->convert(target);
  for (size_t i = 0; is_rewritten && batch != open_batch && i < plan.inputs.size(); ++i) {
    const auto axis = plan.inputs[i].batch_axis;
    if (axis) converted.model.graph.inputs[i].dims->at(*axis) = {batch};
  }
  return converted;
}

}  // namespace infermeter
