#include "prepare/conversion/conversion_checker.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/lists.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/onnx/staged_model.hpp"
#include "graph/precision/observed_model.hpp"
#include "result/output_error.hpp"

namespace infermeter {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int64_t generated_samples = 6;
constexpr int64_t checked_samples = 12;
constexpr int64_t default_calibration_samples = 1000;
// Each is one step of a sequence, and state takes many to build up.
constexpr int64_t more_with_state = 20;

double smooth_error(const TensorMap& got, const TensorMap& want) {
  double worst = 0;
  for (const auto& [name, tensor] : want) {
    const auto found = got.find(name);
    if (found == got.end() || !is_floating(tensor.type) || found->second.shape != tensor.shape)
      continue;
    worst = std::max(worst, tensor_error(found->second, tensor).rel_l2);
  }
  return worst;
}

// A model whose inputs were narrowed takes the same values, rounded.
TensorMap in_declared_types(TensorMap inputs, const Model& model) {
  for (const ValueInfo& input : model.graph.inputs) {
    Tensor& tensor = inputs.at(input.name);
    if (tensor.type == input.type) continue;
    tensor = make_tensor(input.type, tensor.shape, [&](int64_t i) { return value_at(tensor, i); });
  }
  return inputs;
}

int64_t few_samples(const Samples& samples) {
  return std::max(samples.data != nullptr ? checked_samples : generated_samples,
                  2 * samples.plan.batch) *
         (samples.state.empty() ? 1 : more_with_state);
}

}  // namespace

ConversionChecker::ConversionChecker(Runtimes& runtimes, const Model& original, Samples samples,
                                     const PrecisionOptions& options)
    : runtimes_(runtimes), original_(original), samples_(std::move(samples)), options_(options) {}

Feed ConversionChecker::feed_for(int64_t samples, const Model& model) const {
  const auto& [plan, data, state, seed] = samples_;
  Feed feed = data != nullptr
                  ? DataCalls(*data, plan, state, samples, seed).feed()
                  : generated_feed(plan, state, (samples + plan.batch - 1) / plan.batch, seed);
  feed.inputs = [&model, inputs = feed.inputs](int64_t call) {
    return in_declared_types(inputs(call), model);
  };
  return feed;
}

void ConversionChecker::check_at(int64_t batch) {
  if (batch == checked_batch()) return;
  samples_.plan = at_batch(samples_.plan, batch);
  expected_.clear();
  classifier_.reset();
}

int64_t ConversionChecker::calibration_samples() const {
  if (samples_.data == nullptr) return few_samples(samples_);
  const int64_t usual =
      default_calibration_samples * (samples_.state.empty() ? 1 : more_with_state);
  return std::min(options_.calibration_samples.value_or(usual), samples_.data->size());
}

ValueSummaries ConversionChecker::observe(const Model& model, bool ranges_only) {
  // What such a node cuts off need not be in range. That halves the values, and lets the two fuse.
  const GraphIndex graph_index(model.graph);
  Renaming stand_ins;
  for (const Node& node : model.graph.nodes) {
    const bool cuts = is_standard(node, "Relu") || is_standard(node, "Clip");
    if (ranges_only && cuts && graph_index.only_reader(node.inputs.at(0)) == &node &&
        graph_index.maker(node.inputs[0]) != nullptr) {
      stand_ins[node.inputs[0]] = id_of(node);
    }
  }
  std::erase_if(stand_ins, [&](const auto& entry) { return stand_ins.contains(entry.second); });
  Model open = model;
  // The runtime works out the type of an output that declares none.
  for (const std::string& name : observable_values(model)) {
    if (!has(model.graph.outputs, name, &ValueInfo::name) && !stand_ins.contains(name))
      open.graph.outputs.push_back({name});
  }
  const StagedModel file(open, runtimes_.scratch());
  ValueSummaries values =
      summarise_feed(runtimes_, runtimes_.reference_config(file.path(), open, ranges_only),
                     feed_for(calibration_samples(), model));
  for (const auto& [value, result] : stand_ins) values[value] = values.at(result);
  return values;
}

Deviation ConversionChecker::deviation(const Model& model, bool optimised) {
  const auto run = [&](const Model& each, bool fused, const auto& take) {
    const StagedModel file(each, runtimes_.scratch());
    run_feed(runtimes_, runtimes_.reference_config(file.path(), each, fused),
             feed_for(few_samples(samples_), each), take);
  };
  if (expected_.empty()) {
    std::vector<TensorMap> outputs;
    run(original_, false, [&](int64_t, const TensorMap& each) { outputs.push_back(each); });
    expected_ = std::move(outputs);
  }
  Deviation found;
  double squares = 0;
  try {
    run(model, optimised, [&](int64_t call, const TensorMap& outputs) {
      const double smooth = smooth_error(outputs, expected_[call]);
      found.worst = std::max(found.worst, check_outputs(outputs, expected_[call]).error.rel_l2);
      found.worst_smooth = std::max(found.worst_smooth, smooth);
      squares += smooth * smooth;
    });
  } catch (const CaseFailure& failure) {
    if (failure.is_at_limit()) throw;
    return {infinity, infinity, infinity, failure.what(), failure.status == Status::unsupported};
  }
  found.typical = std::sqrt(squares / static_cast<double>(expected_.size()));
  return found;
}

std::string ConversionChecker::refusal(const Model& model, const Case& target) try {
  const StagedModel file(model, runtimes_.scratch());
  // Unoptimised, so that the message names one of the model's own operators.
  runtimes_.start_worker()->load({.backend = target.backend,
                                  .runtime = runtimes_.runtime(target.backend),
                                  .model_path = file.path(),
                                  .device = target.device,
                                  .precision = target.precision,
                                  .optimization = "none"});
  return "";
} catch (const CaseFailure& failure) {
  if (failure.is_at_limit()) throw;
  return failure.what();
}

double ConversionChecker::accuracy_drop(const Model& model, bool optimised) {
  const auto& [plan, data, state, seed] = samples_;
  if (data == nullptr || !data->has_labels())
    throw InputError("--max-drop needs --calibration-data with labels");
  const DataCalls calls(*data, plan, state, calibration_samples(), seed);
  if (!classifier_) {
    const StagedModel file(original_, runtimes_.scratch());
    const SessionConfig config = runtimes_.reference_config(file.path(), original_, true);
    const Classifier found = identify_classifier(
        runtimes_, config, {*data, plan, state, few_samples(samples_), seed}, options_.scores);
    original_top1_ = score_calls(runtimes_, config, calls, found).accuracy.top1();
    classifier_ = found;
  }
  const StagedModel file(model, runtimes_.scratch());
  return original_top1_ - score_calls(runtimes_,
                                      runtimes_.reference_config(file.path(), model, optimised),
                                      calls, *classifier_)
                              .accuracy.top1();
}

}  // namespace infermeter
