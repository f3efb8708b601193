#include "predict/predictor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/core/einsum.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "graph/onnx/shapes.hpp"
#include "graph/precision/simplified_model.hpp"
#include "predict/int8_probes.hpp"
#include "predict/sketch.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// How far, as the logarithm of a factor, the interval allows time from these sources to be off.
constexpr double extrapolated_doubt = 0.5;
constexpr double unknown_doubt = 2 * std::numbers::ln2;
// When the data decides how much work there is, the top of the interval is this many times higher.
constexpr double open_ended_factor = 2;
constexpr double least_call_ms = 0.001;
constexpr double least_kernel_ms = 1e-6;

constexpr auto hash_of_entry = [](const auto& entry) { return entry.first; };

// An operator of another domain whose result has no shape, although its first operand has one.
bool loses_shape(const Node& node, const Facts& facts) {
  return !node.outputs.empty() && !facts[node.outputs[0]].shape && !makes_container(node) &&
         !node.domain.empty() && facts.input(node, 0).has_known_shape();
}

bool has_weights_to_multiply(const KernelSpec& spec) {
  return spec.weight_bytes > 0 && spec.flops > 0 &&
         (contains(spec.type, "Conv") || spec.type == "Pointwise" || spec.type == "Depthwise" ||
          spec.type == "Dense");
}

void relabel(KernelSpec& spec, const Setting& setting) {
  if (spec.precision != Precision::fp32 ||
      (setting.conversion == Conversion::products && !has_weights_to_multiply(spec)))
    return;
  const int64_t shrinkage =
      element_bytes(Precision::fp32) / std::max(element_bytes(setting.precision), 1);
  spec.precision = setting.precision;
  for (int64_t* bytes : {&spec.read_bytes, &spec.written_bytes, &spec.weight_bytes}) {
    *bytes /= shrinkage;
  }
}

bool is_on_sequence(const KernelSpec& spec) { return spec.in_height == 1 && spec.in_width > 1; }

// A batch, a sequence in the place of an image, or a convolution that classifiers do not have.
bool is_unlike_cnns(const KernelSpec& spec) {
  return spec.batch > 1 || is_on_sequence(spec) || spec.dilation > 1 ||
         (has_weights_to_multiply(spec) && spec.variant != 0);
}

KernelRow row_of(const PlannedKernel& kernel) {
  KernelRow row{.op = kernel.op,
                .precision = std::string(name_of(kernel.spec.precision)),
                .flops = static_cast<double>(kernel.spec.flops) * kernel.runs,
                .bytes = kernel.spec.bytes() * kernel.runs};
  for (const Node* node : kernel.nodes) {
    row.nodes.push_back(node->name.empty() ? id_of(*node) : node->name);
    row.node_ops.push_back(node->op);
  }
  return row;
}

void warn_of_sources(Record& record) {
  const Prediction& prediction = *record.prediction;
  for (const std::string source : {"unknown", "extrapolated"}) {
    std::map<std::string, int> counts;
    for (const KernelRow& kernel : record.kernels) {
      if (kernel.source == source) ++counts[kernel.op];
    }
    const double share = prediction.shares.at(source);
    if (counts.empty() || (source == "extrapolated" && share < 0.05)) continue;
    std::string listed;
    for (const auto& [op, count] : counts)
      listed += fmt::format("{}{} {}", listed.empty() ? "" : ", ", count, printable(op));
    record.warn(warning::unlike_profile,
                share < 0.01 ? "under 1%" : fmt::format("{:.0f}%", 100 * share),
                source == "unknown"
                    ? "estimated from bytes moved, for operators that the profile or the "
                      "shapes do not cover"
                    : "extrapolated, for kernels unlike those that the profile was fitted on",
                listed);
  }
}

// `overhead_ms` is what the profiler would add to these kernels. A third of it may be in their
// rows.
Interval interval_of(const Prediction& prediction, const Validation& validation, double own_doubt,
                     double overhead_ms) {
  const double scale = validation.usual_doubt > 0 ? own_doubt / validation.usual_doubt : 1;
  const double small_doubt = std::log1p(overhead_ms / 3 / std::max(prediction.ms, 1e-6));
  const auto widened = [&](double factor, double sign) {
    const auto spread = [&](const char* source, double doubt) {
      return std::log1p(prediction.shares.at(source) * std::expm1(sign * doubt));
    };
    return prediction.ms *
           std::exp(sign *
                    std::hypot(std::hypot(scale * std::log(std::max(factor, 1e-9)), small_doubt),
                               spread("extrapolated", extrapolated_doubt),
                               spread("unknown", unknown_doubt)));
  };
  return {widened(validation.factors.low, -1), widened(validation.factors.high, 1)};
}

// The setting's factors for another placement hold the usual doubt, and a model may have more.
Interval in_any_placement(const Prediction& prediction, const Setting& setting) {
  const auto [low, high] = prediction.interval;
  const Interval& usual = setting.validation.factors;
  const Interval& other = setting.placement_factors;
  if (other.low == other.high) return prediction.interval;
  return {std::min({low, other.low * prediction.ms, low * other.low / std::max(usual.low, 1e-9)}),
          std::max({high, other.high * prediction.ms, high * other.high / usual.high})};
}

}  // namespace

SizedModel size_model(Model model, Facts inputs) {
  constexpr size_t most_guesses = 200;
  SizedModel sized{std::move(model), std::move(inputs)};
  for (Node& node : sized.model.graph.nodes) {
    // What ONNX Runtime has fused and saved is the standard product, as far as its cost goes.
    if (node.domain != "com.microsoft" || (node.op != "FusedConv" && node.op != "FusedGemm"))
      continue;
    node.op.erase(0, std::string_view("Fused").size());
    node.domain.clear();
    node.inputs.resize(std::min<size_t>(node.inputs.size(), 3));
    std::erase_if(node.attributes,
                  [](const auto& each) { return each.first.starts_with("activation"); });
  }
  split_einsums(sized.model.graph);
  Inference inference = infer_shapes(sized.model, sized.inputs);
  std::vector<std::string> guessed;
  for (const Node& node : sized.model.graph.nodes) {
    if (guessed.size() == most_guesses || !loses_shape(node, inference.facts)) continue;
    const Fact& first = inference.facts.input(node, 0);
    sized.inputs.set(node.outputs[0], {first.type, first.shape});
    guessed.push_back(describe(node));
    inference = infer_shapes(sized.model, sized.inputs);
  }
  if (inference.failed_node && guessed.empty()) {
    throw UnsupportedError("these sizes do not fit the " + shorten(inference.failure, 400) +
                           "; set them with --shape or --dim");
  }
  if (!guessed.empty()) {
    sized.warnings.add(warning::shape_unknown, guessed.front(),
                       guessed.size() > 1 ? fmt::format(" and {} more", guessed.size() - 1) : "");
  }
  sized.facts = std::move(inference.facts);
  return sized;
}

Operations operations_for(const SizedModel& sized, const Setting& setting) {
  const auto is_fixed = [](const ValueInfo& input) {
    return input.dims && is_known(declared_shape(input));
  };
  return list_operations(
      sized.model, sized.facts,
      setting.fixes_shapes || std::ranges::all_of(sized.model.graph.inputs, is_fixed));
}

Plans::Plans(const SizedModel& sized)
    : sized_(sized),
      precision_(precision_of(sized.model)),
      arithmetic_(arithmetic_of(sized.model)) {}

const Plans::Plan& Plans::as_it_is(const Setting& setting) {
  for (const auto& [first, plan] : plans_) {
    if (first->fixes_shapes == setting.fixes_shapes && first->rules == setting.rules) return plan;
  }
  Operations operations = operations_for(sized_, setting);
  for (const Operation& operation : operations.list) {
    if (!multiplies(operation) || !operation.node->domain.empty() ||
        sized_.facts[operation.outputs.front()].has_known_shape()) {
      continue;
    }
    throw UnsupportedError(
        "the size of the " + describe(*operation.node) +
        " cannot be worked out without running the model; measure it with `bench`");
  }
  Plan plan{{},
            operations.warnings,
            operations.is_open_ended || sized_.is_open_ended,
            operations.is_lower_bound || sized_.is_lower_bound,
            operations.packed_weights};
  plan.kernels = plan_kernels(std::move(operations), setting.rules);
  return plans_.emplace_back(&setting, std::move(plan)).second;
}

// A runtime that converts by itself gets the float32 form.
Plans& Plans::converted_for(const Setting& setting, const Int8Costs& costs) {
  const bool widens = setting.conversion != Conversion::own;
  if (widens && precision_ == Precision::fp32) return *this;
  if (widens && is_widened_) return *converted_;
  static const Setting wide{.precision = Precision::fp32};
  Model model = sketch_conversion(sized_.model, sized_.inputs, widens ? wide : setting, costs);
  converted_model_ = std::make_unique<SizedModel>(size_model(std::move(model), sized_.inputs));
  converted_model_->is_open_ended = sized_.is_open_ended;
  converted_model_->is_lower_bound = sized_.is_lower_bound;
  converted_ = std::make_unique<Plans>(*converted_model_);
  is_widened_ = widens;
  return *converted_;
}

Plans::Plan Plans::for_setting(const Setting& setting, const Int8Costs& costs) {
  const bool is_converted = arithmetic_ != setting.precision;
  // What is computed in half floats can be priced in single ones, as any such file is.
  const bool widens = is_half(arithmetic_) && setting.precision == Precision::fp32;
  if (is_converted && !widens && is_quantised(precision_)) {
    throw UnsupportedError(
        fmt::format("the model is already quantised, as {}, and needs a setting for {}; `calibrate "
                    "--precision {}` adds that",
                    precision_, arithmetic_, arithmetic_));
  }
  if (is_converted) check_convertible(arithmetic_, setting.precision);
  Plan plan = (is_converted ? converted_for(setting, costs) : *this).as_it_is(setting);
  // A table can hold the float32 kernels of a partly converted model, and bare prices cannot.
  const bool relabels = is_converted
                            ? setting.conversion != Conversion::own
                            : setting.conversion == Conversion::all && setting.table.empty();
  for (PlannedKernel& kernel : plan.kernels) {
    if (relabels) relabel(kernel.spec, setting);
    kernel.spec = setting.as_in_table(std::move(kernel.spec));
  }
  return plan;
}

Predictor::Predictor(const DeviceProfile& profile, const Setting& setting)
    : profile_(profile), setting_(setting) {
  for (const Sample& sample : setting.table) {
    // One short timing of a random network's kernel is less sure than the fit to all of them.
    if (sample.is_generated) continue;
    for (const TableRow& row : sample.rows) {
      if (row.ms) measured_.emplace_back(std::hash<std::string>()(row.key), &row);
    }
  }
  std::ranges::sort(measured_, {}, hash_of_entry);
}

KernelTime Predictor::time_of(const KernelSpec& spec, const std::string& key) const {
  std::vector<double> times;
  for (const auto& [hash, row] :
       std::ranges::equal_range(measured_, std::hash<std::string>()(key), {}, hash_of_entry)) {
    if (row->key == key) times.push_back(row->ms.value());
  }
  if (times.empty()) return fitted_time(setting_.fit, spec);
  return {median(std::move(times)), "measured"};
}

double Predictor::unpacking_ms(int64_t weights) const {
  if (weights == 0) return 0;
  const KernelSpec spec{.type = "DequantizeLinear",
                        .precision = Precision::int8,
                        .run = weights,
                        .flops = 2 * weights,
                        .read_bytes = weights,
                        .written_bytes = 4 * weights};
  return fitted_time(setting_.fit, spec).ms;
}

void Predictor::predict(Plans& plans, Record& record) const {
  record.warnings.add(profile_.warnings);
  if (setting_.has_launch_times) {
    throw UnsupportedError(
        "the profile does not tell a GPU's launches from its kernels; calibrate again");
  }
  record.warnings.add(plans.sized().warnings);
  if (!int8_costs_) int8_costs_ = int8_costs_of(setting_);
  const Plans::Plan plan = plans.for_setting(setting_, *int8_costs_);
  bool is_open_ended = plan.is_open_ended;
  record.warnings.add(plan.warnings);
  Prediction prediction{
      .profile = profile_.name,
      .target = fmt::format("{} on {}", one_line(setting_.backend + " " + setting_.runtime_version),
                            profile_.device),
      .basis = fmt::format("fitted on {}; the interval rests on {}", setting_.scope,
                           setting_.validation.basis),
      .shares = {{"measured", 0}, {"fitted", 0}, {"extrapolated", 0}, {"unknown", 0}}};
  CallWork work;
  double on_sequences = 0;
  TimesByKernel by_kernel;
  record.kernels.reserve(plan.kernels.size());
  for (const PlannedKernel& kernel : plan.kernels) {
    KernelRow& row = record.kernels.emplace_back(row_of(kernel));
    row.name = key_of(kernel.spec);
    const KernelTime time = time_of(kernel.spec, row.name);
    row.ms = time.ms < least_kernel_ms ? 0 : time.ms * kernel.runs;
    row.source = kernel.has_sizes || kernel.spec.type == "Shape" ? time.source : "unknown";
    if (setting_.knows_only_cnns && row.source == "fitted" && is_unlike_cnns(kernel.spec)) {
      row.source = "extrapolated";
    }
    prediction.shares[row.source] += row.ms;
    work.kernels_ms += row.ms;
    work.kernels += kernel.runs;
    work.launches += fitted_launches(setting_.fit, kernel.spec) * kernel.runs;
    if (is_on_sequence(kernel.spec)) on_sequences += row.ms;
    by_kernel[kernel.spec.model_name()][row.name] += row.ms;
    if (!kernel.has_sizes && kernel.spec.type != "Shape") is_open_ended = true;
  }
  prediction.ms = setting_.fit.whole.ms(work);
  if (!std::isfinite(prediction.ms)) throw UnsupportedError("the profile gives it no finite time");
  prediction.ms = std::max(prediction.ms, least_call_ms);
  for (auto& share : prediction.shares) share.second /= work.kernels_ms > 0 ? work.kernels_ms : 1;
  prediction.outside_share = prediction.shares["extrapolated"] + prediction.shares["unknown"];
  prediction.interval =
      interval_of(prediction, setting_.validation, doubt_of(setting_.fit, by_kernel),
                  setting_.profiler_ms * static_cast<double>(record.kernels.size()));
  prediction.interval.high = std::max(
      prediction.interval.high, prediction.ms + (setting_.sequence_factor - 1) * on_sequences);
  prediction.interval = in_any_placement(prediction, setting_);
  if (is_open_ended) prediction.interval.high *= open_ended_factor;
  prediction.interval.high += open_ended_factor * unpacking_ms(plan.packed_weights);
  if (plan.is_lower_bound) prediction.interval.high = INFINITY;
  record.prediction = std::move(prediction);
  warn_of_sources(record);
}

}  // namespace infermeter
