#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "prepare/pipeline.hpp"
#include "prepare/workload/input_files.hpp"
#include "result/difference.hpp"
#include "result/output_error.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

void compare_settings(Record& record, const SessionConfig& config, int64_t cpus) {
  const std::string& optimization = config.optimization;
  const Case& asked = record.point;
  const Effective& ran = *record.effective;
  const bool fell_back = ran.device == asked.device + std::string(with_cpu);
  if (ran.device != asked.device && !fell_back) {
    throw RunError(fmt::format("it ran on {}, not on {}", quote(ran.device), quote(asked.device)));
  }
  const bool on_cpu = asked.device == "cpu";
  if (on_cpu && ran.threads != asked.threads)
    record.warn(warning::threads_differ, plural(ran.threads, "thread"), asked.threads);
  if (ran.streams != asked.streams) {
    record.warn(warning::streams_differ, asked.backend, plural(ran.streams, "stream"),
                asked.streams);
  }
  if (on_cpu && ran.threads * ran.streams > cpus) {
    record.warn(warning::oversubscribed, ran.threads * ran.streams, plural(cpus, "processor"),
                ran.streams > 1 ? " or --streams" : "");
  }
  if (ran.precision != name_of(config.precision) && !(config.gpu.tf32 && ran.precision == "tf32")) {
    const bool is_emulated = config.precision != Precision::fp32 &&
                             config.precision <= Precision::int8 && ran.precision == "fp32";
    record.warn(warning::precision_differs, config.precision, asked.backend, ran.precision,
                is_emulated ? fmt::format(", so this is emulated {}", config.precision) : "");
  }
  if (ran.software_adapter) record.warn(warning::software_adapter);
  if (config.gpu.transfers_given && !config.gpu.time_transfers && ran.transfers == "timed")
    record.warn(warning::transfers_timed, asked.device);
  if (config.gpu.tf32 && is_accelerator(asked.device) && config.precision == Precision::fp32 &&
      ran.precision == "fp32")
    record.warn(warning::tf32_unused, asked.backend, asked.device);
  if (fell_back) {
    record.warn(warning::cpu_fallback, plural(std::ssize(ran.cpu_nodes), "node"),
                quote_list(ran.cpu_nodes, 3));
  }
  if (ran.optimization != optimization) {
    record.warn(warning::optimization_differs, asked.backend, quote(optimization),
                quote(ran.optimization));
  }
}

// The error past which outputs are no rounding of the right ones.
struct WrongLimit {
  double worst = INFINITY;
  double typical = INFINITY;
};

WrongLimit wrong_limit(const Record& record, const PrecisionOptions& options, bool has_original) {
  // Ranges from generated inputs can ruin a model, and the row says so. This is far past that.
  if (record.is_speed_only()) return {.typical = 10};
  // What loses on purpose is wrong only when it is about as far off as all zeros would be.
  const Precision precision = record.point.precision;
  if (is_quantised(precision) || has_original || options.max_drop ||
      (record.conversion && options.strict))
    return {.typical = std::max(0.9, options.max_error.value_or(0))};
  return {.worst = std::max(precision == Precision::bf16 ? 0.5 : 0.1, record.error_limit)};
}

std::string describe_error(double error) {
  if (std::isfinite(error) && error > 10) return fmt::format("by {:.2g} times its size", error);
  return std::isfinite(error) ? fmt::format("by {}%", format_figure(100 * error))
                              : "in its shape, or in where it is NaN or infinite";
}

void reject_wrong_outputs(const Record& record, const OutputCheck& check, WrongLimit limit,
                          const PlannedModel& planned) {
  const Model& model = planned.source->model();
  const std::string blame = planned.original != nullptr
                                ? "it does not compute what --source does"
                                : record.point.backend + " computes it wrongly";
  const auto reject = [&](const std::string& output, const std::string& how) {
    throw RunError(fmt::format("{}: output {} {}", blame, quote(output), how));
  };
  if (check.non_finite) reject(*check.non_finite, "is not finite where the reference's is");
  // Any rounding can change the length of a list of finds.
  if (check.misshapen && !has_node(model.graph, is_data_dependent) &&
      !is_narrow(record.point.precision))
    reject(*check.misshapen, "lacks the reference's shape");
  const auto& [error, output] = check.worst_in_shape;
  if (error > limit.worst || std::min(error, check.typical) > limit.typical)
    reject(output, "differs from the reference " + describe_error(error));
}

bool has_open_sizes(const ModelSource& source) {
  return source.is_outline() ||
         std::ranges::any_of(source.model().graph.inputs, [](const ValueInfo& input) {
           return !input.dims || !is_known(declared_shape(input));
         });
}

std::vector<OutputRecord> record_outputs(const TensorMap& outputs, std::vector<std::string> names) {
  return map_list(names_in_order(outputs, std::move(names)), [&](const std::string& name) {
    const Tensor& tensor = outputs.at(name);
    return OutputRecord{name, std::string(name_of(tensor.type)), tensor.shape};
  });
}

void warn_of_idle_outputs(Record& record, const TensorMap& outputs) {
  if (!outputs.empty() &&
      std::ranges::all_of(outputs, [](const auto& output) { return output.second.size() == 0; })) {
    record.warn(warning::outputs_empty);
  }
  if (const auto name = find_nan(outputs)) record.warn(warning::output_nan, quote(*name));
}

std::string why_unchecked(const PreparedCase& prepared, const OutputNames& names) {
  const Workload& work = *prepared.work;
  if (work.is_random) return "they are random";
  if (!work.checks) return "the reference did not run: " + work.unchecked;
  const std::string why = why_nothing_shows(*work.checks, names);
  return why.empty() ? prepared.conversion_fault : why;
}

}  // namespace

Checks::Calls PreparedCase::calls_from(size_t first) const {
  if (!work->checks) return {};
  const bool has_one_size = !config.artifact_path.empty() || engine_folder;
  Checks::Calls calls = work->checks->all();
  std::erase_if(calls, [&](size_t call) {
    return call < first ||
           (has_one_size && work->checks->shapes_of(call) != work->checks->shapes_of(0));
  });
  return calls;
}

void CasePipeline::refuse_to_save(Record& record, const std::string& fault) const {
  if (!options_.writes_model) return;
  if (!options_.forced) throw NoDropIn(fault);
  record.warn(warning::written_by_force, fault);
}

OutputTally CasePipeline::blank_tally(size_t row) const {
  return {rows_[row].model->source->model(), options_.state, options_.precision.output_names,
          options_.precision.likeness_limits};
}

void CasePipeline::check_later_calls(size_t row, Record& record) {
  State& state = states_[row];
  const PreparedCase& prepared = *state.prepared;
  const Checks* checks = prepared.work->checks.get();
  Checks::Calls calls = prepared.calls_from(1);
  const SessionConfig& config = prepared.config;
  if (checks != nullptr && calls.size() + 1 < checks->all().size())
    record.warn(warning::sizes_unchecked,
                plural(std::ssize(checks->all()) - std::ssize(calls) - 1, "call"));
  // A back end that reads no file has only the module and the inputs that its caller gave it.
  if (runtimes_.capabilities(config.backend).reads.empty()) calls.clear();
  const Case& point = rows_[row].point;
  const std::string key =
      fmt::format("{} {} {} {}", point.backend, point.device, point.precision, point.gpu_flags);
  auto& done = state.shared->later_calls;
  if (!calls.empty() && !done.contains(key)) {
    SessionConfig alone = config;
    alone.streams = 1;
    OutputTally tally = blank_tally(row);
    checks->run(runtimes_, alone, calls,
                [&](size_t call, const TensorMap& outputs) { tally.add(*checks, call, outputs); });
    done.emplace(key, std::move(tally));
  }
  state.later_calls = done.contains(key) ? done.at(key) : blank_tally(row);
}

std::optional<OutputError> CasePipeline::judge_outputs(size_t row, Record& record,
                                                       const TensorMap& outputs) const {
  const PreparedCase& prepared = *states_[row].prepared;
  const PlannedModel& model = *rows_[row].model;
  record.error.reset();
  record.unchecked = why_unchecked(prepared, options_.precision.output_names);
  if (!record.unchecked.empty()) record.warn(warning::outputs_unchecked, record.unchecked);
  if (!prepared.work->checks) return std::nullopt;

  OutputTally tally = states_[row].later_calls.value_or(blank_tally(row));
  tally.add(*prepared.work->checks, 0, outputs);
  OutputCheck check = tally.result();
  // Without --inputs the checks hold a few samples at most, and a conversion's may hold many.
  if (options_.inputs.files.empty())
    check.error.likeness = worse_of({check.error.likeness.cosine}, prepared.conversion_likeness);
  const bool has_original = model.original != nullptr;
  const bool is_native = model.source->format().is_native;
  const bool is_own_reference = (is_native || is_quantised(model.source->model())) &&
                                !has_original && model.artifact == nullptr;
  if (is_own_reference && record.unchecked.empty()) {
    record.unchecked =
        fmt::format("it is {} already, so its loss is unknown; name its original with --source",
                    is_native ? "converted" : "quantised");
  }
  if (record.unchecked.empty()) record.error = check.error;
  reject_wrong_outputs(record, check, wrong_limit(record, options_.precision, has_original), model);
  if (!record.unchecked.empty() && !is_own_reference) return std::nullopt;

  const double error = std::max(check.error.rel_l2, prepared.conversion_error.value_or(0));
  if (record.error) record.error->rel_l2 = error;
  if (!(error <= record.error_limit)) {
    record.warn(warning::output_differs,
                check.worst_output.empty() ? quote_list(prepared.config.outputs)
                                           : quote(check.worst_output),
                describe_error(error));
  }
  if (const auto fault = record.likeness_fault()) record.warn(warning::unlike_reference, *fault);
  return OutputError{error, check.error.max_abs, check.error.likeness};
}

std::optional<OutputError> CasePipeline::verify(size_t row, Record& record,
                                                const Effective& effective,
                                                const TensorMap& outputs) const {
  const PreparedCase& prepared = *states_[row].prepared;
  Effective& ran = record.effective.emplace(effective);
  if (const auto& seen = kernels(row)) {
    if (!seen->precision.empty()) ran.precision = seen->precision;
    ran.kernels_by_precision = seen->products;
  }
  const SessionConfig& config = prepared.config;
  ran.model = config.model_path.empty() ? path_for_batch(record.point.model, record.point.batch)
                                        : prepared.work->model_name;
  ran.batch = prepared.work->batch;
  ran.changes = prepared.changes;
  append(ran.changes, effective.changes);
  ran.caches = prepared.cold_caches ? "cold" : "warm";
  ran.fixed_shapes = effective.fixed_shapes && has_open_sizes(*rows_[row].model->source);
  compare_settings(record, config, runtimes_.host().machine().usable_cpus);

  record.outputs = record_outputs(outputs, config.outputs);
  record.non_finite_output = find_non_finite(outputs);
  warn_of_idle_outputs(record, outputs);
  if (const auto& realtime = options_.realtime) {
    const auto fed = std::ranges::find(record.inputs, realtime->name, &InputRecord::name);
    if (fed == record.inputs.end() && !outputs.contains(realtime->name))
      throw InputError("--realtime names " + quote(realtime->name) + ", which is no tensor");
    const Shape& shape = fed != record.inputs.end() ? fed->shape : outputs.at(realtime->name).shape;
    record.covered_ms = covered_ms(rows_[row].model->source->model(), *realtime, shape, ran.batch);
  }
  return judge_outputs(row, record, outputs);
}

}  // namespace infermeter
