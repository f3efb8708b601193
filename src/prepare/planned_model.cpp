#include "prepare/planned_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/generate.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// Larger batches repeat these, which costs nothing in speed and bounds the memory.
constexpr int64_t most_timed_samples = 64;

int64_t timed_samples(const SweepOptions& options) {
  int64_t samples = 1;
  if (const auto batches = options.axes.find("batch"); batches != options.axes.end()) {
    for (const std::string& batch : batches->second)
      samples = std::max(samples, parse_int(batch).value_or(1));
  }
  return std::min(samples, most_timed_samples);
}

Purpose purpose_of(const SweepOptions& options) {
  if (!options.writes_model) return Purpose::timing;
  return options.forced ? Purpose::forced : Purpose::deployment;
}

// The source model may leave open what the artifact has fixed.
void take_shapes(const Artifact& artifact, const Model& source, InputOptions& inputs) {
  for (const Port& port : artifact.signature.inputs) {
    if (!has(source.graph.inputs, port.name, &ValueInfo::name)) {
      throw InputError(
          fmt::format("the artifact has the input {}, which --source lacks; pass the model that it "
                      "was compiled from",
                      quote(port.name)));
    }
    inputs.shapes.emplace(port.name, port.shape);
  }
}

}  // namespace

void PlannedModel::open_data_sets(InputOptions& inputs) {
  std::vector<std::string> named = map_list(inputs.given, &GivenTensor::name);
  for (const auto& value : inputs.values) named.push_back(value.first);
  for (const auto& range : inputs.ranges) named.push_back(range.first);
  for (const auto& link : options_.state) named.push_back(link.first);
  source->feed_optional_inputs(named);
  start_state(source->model(), options_.state, inputs);
  const auto open = [&](const DataRequest& request, std::optional<DataSet>& set) {
    if (request.data.empty()) return;
    do {
      set.emplace(open_data(request, source->model(), inputs, runtimes_.scratch()));
    } while (source->feed_optional_inputs(set->unused_names()));
    for (const std::string& text : set->warnings()) warnings.add(warning::data_set, text);
  };
  open(options_.data, data);
  open(options_.precision.calibration, calibration);
}

void PlannedModel::plan(InputOptions inputs) {
  const PrecisionOptions& precision = options_.precision;
  if (!source->is_outline() && !source->format().is_native && !options_.data.data.empty())
    source->require_onnx<InputError>("measuring accuracy");
  if (artifact != nullptr && !source->is_outline()) take_shapes(*artifact, source->model(), inputs);
  open_data_sets(inputs);
  const Model& model = source->model();
  if (data && !data->has_labels()) {
    throw InputError(quote(options_.data.data) +
                     " holds no labels; pass --labels FILE or --label-column");
  }
  if (precision.max_drop && (samples() == nullptr || !samples()->has_labels())) {
    throw InputError(
        "--max-drop needs --calibration-data with labels, inside it or in --calibration-labels");
  }
  if (samples() != nullptr) {
    const DataRequest& request = data ? options_.data : precision.calibration;
    add_excerpt(data ? *data : *samples(), request.data, timed_samples(options_), model, inputs);
  }
  inputs_fingerprint = fingerprint_of(inputs);
  if (!options_.state.empty()) inputs_fingerprint += fmt::format("{}", options_.state);

  if (original != nullptr) inputs_fingerprint += original->digest();
  builder.emplace(runtimes_, *source, std::move(inputs), purpose_of(options_), original);
  for (const InputPlan& input : builder->first_plan().inputs) {
    if (input.fill.kind == Fill::Kind::random && calibration && !data)
      warnings.add(warning::calibration_lacks_input, quote(input.name));
  }
  if (data) evaluation.emplace(runtimes_, *builder, *data, options_.state, precision.scores);
  // Last, since the files are hashed meanwhile.
  if (samples() != nullptr) calibration_fingerprint = samples()->digest();
  if (data) inputs_fingerprint += data->digest() + precision.scores;
}

Converted PlannedModel::convert(Case target, Compilers compilers, bool stays_open) {
  const int64_t batch = target.batch;
  const bool is_rewritten = !builder->takes_batch(batch);
  std::optional<Converter>& converter = is_rewritten ? opened_ : as_it_is_;
  const FeedPlan& plan = is_rewritten ? builder->batcher().plan() : builder->plan();
  if (!converter) {
    converter.emplace(
        runtimes_, stager,
        is_rewritten ? builder->batcher().rewrite(open_batch).model : source->model(),
        Samples{plan, samples(), options_.state, builder->options().seed,
                is_rewritten && builder->batcher().fixes_sizes() ? std::vector<FeedPlan>{}
                                                                 : builder->other_sizes()},
        options_.precision);
  }
  if (batch == open_batch) target.batch = plan.batch;
  const bool may_grow =
      stays_open && target.precision == Precision::int8 && has_samples(plan) &&
      (batch == open_batch || (plan.batch_is_open && builder->takes_batch(usual_checked_batch)));
  Converted converted = converter->convert(
      {target, options_.config_for(target), compilers, may_grow, options_.cache});
  for (size_t i = 0; is_rewritten && batch != open_batch && i < plan.inputs.size(); ++i) {
    const auto axis = plan.inputs[i].batch_axis;
    if (axis) converted.model.graph.inputs[i].dims->at(*axis) = {batch};
  }
  return converted;
}

}  // namespace infermeter
