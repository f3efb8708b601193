#include "prepare/planned_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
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

// The source model may leave open what the artifact has fixed.
void take_shapes(const Artifact& artifact, const Model& source, InputOptions& inputs) {
  for (const Port& port : artifact.signature.inputs) {
    if (std::ranges::count(source.graph.inputs, port.name, &ValueInfo::name) == 0) {
      throw InputError(
          fmt::format("the artifact has the input {}, which --source lacks; pass the model that it "
                      "was compiled from",
                      quote(port.name)));
    }
    inputs.shapes.emplace(port.name, port.shape);
  }
}

}  // namespace

void PlannedModel::plan(Runtimes& runtimes, const SweepOptions& options, InputOptions inputs) {
  const Model& model = source->model();
  const PrecisionOptions& precision = options.precision;
  if (!source->is_outline() && !options.data.data.empty())
    source->require_onnx<InputError>("measuring accuracy");
  if (artifact != nullptr && !source->is_outline()) take_shapes(*artifact, model, inputs);
  start_state(model, options.state, inputs);
  const auto open = [&](const DataRequest& request, std::optional<DataSet>& set) {
    if (request.data.empty()) return;
    set.emplace(open_data(request, model, inputs, runtimes.scratch()));
    for (const std::string& text : set->warnings()) warnings.add(warning::data_set, text);
  };
  open(options.data, data);
  open(precision.calibration, calibration);
  if (data && !data->has_labels()) {
    throw InputError(quote(options.data.data) +
                     " holds no labels; pass --labels FILE or --label-column");
  }
  const DataSet* samples = calibration ? &*calibration : (data ? &*data : nullptr);
  if (precision.max_drop && (samples == nullptr || !samples->has_labels())) {
    throw InputError(
        "--max-drop needs --calibration-data with labels, inside it or in --calibration-labels");
  }
  if (samples != nullptr) {
    const DataRequest& request = data ? options.data : precision.calibration;
    add_excerpt(data ? *data : *samples, request.data, timed_samples(options), model, inputs);
    calibration_fingerprint = samples->digest();
  }
  inputs_fingerprint = fingerprint_of(inputs);
  if (data) inputs_fingerprint += data->digest() + precision.scores;
  if (!options.state.empty()) inputs_fingerprint += fmt::format("{}", options.state);

  builder.emplace(runtimes, *source, std::move(inputs));
  variants.emplace(runtimes, *builder, precision, samples, options.state);
  for (const InputPlan& input : builder->first_plan().inputs) {
    if (input.fill.kind != Fill::Kind::random || samples == nullptr) continue;
    if (!data) {
      warnings.add(warning::calibration_lacks_input, quote(input.name));
      continue;
    }
    throw InputError(
        fmt::format("the data does not feed the input {}; add an array of that name, or pass "
                    "--state or --value",
                    quote(input.name)));
  }
  if (data) evaluation.emplace(runtimes, *builder, *data, options.state, precision.scores);
}

}  // namespace infermeter
