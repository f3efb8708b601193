#include <cmath>
#include <limits>

#include "result/axes.hpp"
#include "result/json_fields.hpp"
#include "result/kernel_totals.hpp"
#include "result/ranking.hpp"
#include "result/result_json.hpp"

namespace infermeter {
namespace {

// JSON has no infinity, and null would read as "not checked".
double as_finite(double x) { return std::isfinite(x) ? x : std::numeric_limits<double>::max(); }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

void add_interval(Json& json, const Estimate& estimate) {
  json["ci_low"] = estimate.interval ? Json(estimate.interval->low) : Json();
  json["ci_high"] = estimate.interval ? Json(estimate.interval->high) : Json();
}

Json latency_json(const Latency& latency) {
  Json json = {{"median", latency.median.value}};
  add_interval(json, latency.median);
  json.update({{"mean", latency.mean},
               {"std", or_null(latency.std)},
               {"min", latency.min},
               {"max", latency.max},
               {"p90", or_null(latency.p90)},
               {"p95", or_null(latency.p95)},
               {"p99", or_null(latency.p99)}});
  return json;
}

Json accuracy_json(const Accuracy& accuracy) {
  Json classes = Json::array();
  for (const ClassScore& score : accuracy.classes) {
    classes.push_back({{"label", score.label},
                       {"name", score.name.empty() ? Json() : Json(score.name)},
                       {"samples", score.samples},
                       {"predicted", score.predicted},
                       {"correct", score.correct},
                       {"precision", or_null(score.precision())},
                       {"recall", or_null(score.recall())}});
  }
  return {{"samples", accuracy.samples},
          {"correct", accuracy.correct},
          {"top1", accuracy.top1()},
          {"top5", or_null(accuracy.top5)},
          {"loss", or_null(accuracy.loss)},
          {"agreement", or_null(accuracy.agreement)},
          {"output", accuracy.output},
          {"scores", accuracy.scores},
          {"classes", classes}};
}

Json kernel_json(const KernelRow& kernel) {
  Json json = {{"op", kernel.op}, {"nodes", kernel.nodes}, {"ms", kernel.ms}};
  if (kernel.interval) add_interval(json, {kernel.ms, kernel.interval});
  if (!kernel.source.empty()) json["source"] = kernel.source;
  json["name"] = kernel.name;
  json["node_ops"] = kernel.node_ops;
  json["precision"] = kernel.precision;
  json["flops"] = or_null(kernel.flops);
  json["bytes"] = or_null(kernel.bytes);
  return json;
}

Json prediction_json(const Prediction& prediction) {
  Json json = {{"ms", prediction.ms}};
  add_interval(json, {prediction.ms, prediction.interval});
  json.update({{"profile", prediction.profile},
               {"target", prediction.target},
               {"basis", prediction.basis},
               {"shares", prediction.shares},
               {"outside_share", prediction.outside_share}});
  if (const auto& checked = prediction.checked_ms) {
    json["check"] = {{"ms", checked->value}};
    add_interval(json["check"], *checked);
    json["check"]["error"] = prediction.ms / checked->value - 1;
  }
  return json;
}

void add_peak_shares(Json& json, const KernelRow& kernel, const Record& record) {
  json["arithmetic_share"] = or_null(arithmetic_share(kernel, record.peaks));
  json["bandwidth_share"] = or_null(bandwidth_share(kernel, record.peaks));
}

Json total_json(const KernelTotal& total, const Record& record) {
  const KernelRow& sum = total.sum;
  Json json = sum.op.empty() ? Json::object() : Json{{"op", sum.op}};
  json.update({{"kernels", total.count}, {"ms", sum.ms}});
  add_interval(json, {sum.ms, sum.interval});
  json.update({{"flops", or_null(sum.flops)}, {"bytes", or_null(sum.bytes)}});
  add_peak_shares(json, sum, record);
  return json;
}

// These follow from the kernels and the peaks, and are not read back.
void add_profile_totals(Json& json, const Record& record) {
  for (size_t i = 0; i < record.kernels.size(); ++i)
    add_peak_shares(json["kernels"][i], record.kernels[i], record);
  json["kernel_sum"] = total_json(total_of(record.kernels), record);
  Json& operators = json["operators"] = Json::array();
  for (const KernelTotal& total : totals_by_operator(record.kernels))
    operators.push_back(total_json(total, record));
}

void add_breakdown(Json& json, const Record& record) {
  if (!record.machine.empty()) json["machine"] = record.machine;
  if (record.prediction) json["prediction"] = prediction_json(*record.prediction);
  if (record.idle_ms) json["idle_ms"] = *record.idle_ms;
  if (record.peaks) json["peaks"] = *record.peaks;
  if (record.kernels.empty() && !record.prediction) return;
  Json& kernels = json["kernels"] = Json::array();
  for (const KernelRow& kernel : record.kernels) kernels.push_back(kernel_json(kernel));
  if (!record.prediction) add_profile_totals(json, record);
}

// The figures that only some rows have.
void add_extras(Json& json, const Record& record) {
  const auto& compilation = record.compilation;
  const auto& work = record.work;
  json.update({{"error_limit", record.error_limit},
               {"conversion", or_null(record.conversion)},
               {"accuracy", record.accuracy ? accuracy_json(*record.accuracy) : Json()},
               {"compile_ms", compilation ? Json(compilation->ms) : Json()},
               {"cached", compilation ? Json(compilation->cached) : Json()},
               {"device_ms", record.summary ? or_null(record.summary->device_ms) : Json()},
               {"gpu", or_null(record.measurement.gpu)},
               {"flops", work ? or_null(work->flops) : Json()},
               {"bytes", work && work->bytes > 0 ? Json(work->bytes) : Json()},
               {"gflop_per_s", or_null(record.gflop_per_s())},
               {"gb_per_s", or_null(record.gb_per_s())}});
}

void add_figures(Json& json, const Record& record) {
  for (const char* key : {"latency_ms", "sample_ms", "calls_per_s", "samples_per_s", "load_ms",
                          "first_run_ms", "warmup_ms", "peak_memory_mb", "error"}) {
    json[key] = nullptr;
  }
  if (const auto& summary = record.summary) {
    json.update({{"latency_ms", latency_json(summary->latency)},
                 {"sample_ms", 1000 / record.samples_per_s()},
                 {"calls_per_s", record.calls_per_s()},
                 {"samples_per_s", record.samples_per_s()},
                 {"load_ms", summary->load_ms},
                 {"first_run_ms", summary->first_run_ms},
                 {"warmup_ms", summary->warmup_ms},
                 {"peak_memory_mb", summary->peak_memory_mb}});
    if (const auto& counted = summary->calls_per_s) {
      json["counted"] = {{"calls_per_s", counted->value}};
      add_interval(json["counted"], *counted);
    }
  }
  if (record.error) {
    json["error"] = {{"rel_l2", as_finite(record.error->rel_l2)},
                     {"max_abs", as_finite(record.error->max_abs)}};
  }
}

Json measurement_json(const Measurement& measurement) {
  Json histogram = {{"bins", Json::array()}, {"counts", Json::array()}};
  for (const auto& [bin, count] : measurement.histogram.counts) {
    histogram["bins"].push_back(bin);
    histogram["counts"].push_back(count);
  }
  return {{"processes", measurement.observations.size()},
          {"calls", measurement.calls()},
          {"observations", measurement.observations},
          {"histogram", histogram}};
}

Json record_json(const Record& record, Rank rank) {
  Json json = {{"model", record.point.model}};
  for (const Axis& axis : axes()) {
    std::visit([&](auto field) { json[axis.name] = record.point.*field; }, axis.member);
  }
  json["dims"] = record.point.dims;
  if (!record.point.gpu_flags.empty()) json["gpu_flags"] = record.point.gpu_flags;
  json["status"] = name_of(record.status);
  json["reason"] = record.status == Status::ok ? Json() : Json(record.reason);
  json["complete"] = record.complete;
  json["rank"] = rank == Rank::none ? Json() : Json(rank == Rank::best ? "best" : "tie");
  json["effective"] = or_null(record.effective);
  json["warnings"] = record.warnings;
  add_figures(json, record);
  add_extras(json, record);
  add_breakdown(json, record);
  json["inputs"] = Json::array();
  for (const InputRecord& input : record.inputs) {
    json["inputs"].push_back({{"name", input.name},
                              {"type", input.type},
                              {"shape", input.shape},
                              {"batch_axis", or_null(input.batch_axis)},
                              {"shape_guessed", input.shape_guessed},
                              {"values", input.values}});
    if (!input.digest.empty()) json["inputs"].back()["digest"] = input.digest;
  }
  json["non_finite_output"] = or_null(record.non_finite_output);
  json["resume_failure"] = text_or_null(record.resume_failure);
  json["fingerprint"] = record.fingerprint;
  json["measurement"] = measurement_json(record.measurement);
  return json;
}

Json tuning_json(const Tuning& tuning, const std::vector<size_t>& written_as) {
  const auto row = [&](std::optional<size_t> index) {
    return index ? Json(written_as.at(*index)) : Json();
  };
  Json json = {
      {"goal", tuning.goal},      {"finding", tuning.finding},        {"met", tuning.met},
      {"pick", row(tuning.pick)}, {"baseline", row(tuning.baseline)}, {"ties", Json::array()},
      {"gain", nullptr},          {"undecided", tuning.undecided}};
  for (const size_t tie : tuning.ties) json["ties"].push_back(row(tie));
  if (tuning.gain) {
    json["gain"] = {{"ratio", tuning.gain->value}};
    add_interval(json["gain"], *tuning.gain);
  }
  return json;
}

Json comparison_json(const Comparison& comparison, const std::vector<size_t>& written_as) {
  const Difference& difference = comparison.difference;
  Json json = {{"ratio", comparison.ratio.value}};
  add_interval(json, comparison.ratio);
  json.update({{"verdict", name_of(comparison.verdict())},
               {"paired", comparison.paired},
               {"a", written_as[comparison.a]},
               {"b", written_as[comparison.b]},
               {"difference", difference.rel_l2 ? Json(as_finite(*difference.rel_l2)) : Json()},
               {"difference_output", text_or_null(difference.output)},
               {"difference_reason", text_or_null(difference.reason)},
               {"mismatch", text_or_null(comparison.mismatch)},
               {"max_slowdown", or_null(comparison.max_slowdown)},
               {"gate", comparison.gate ? Json(name_of(*comparison.gate)) : Json()}});
  return json;
}

Json gate_json(const Gate& gate) {
  return {{"outcome", name_of(gate.outcome)},
          {"max_slowdown", or_null(gate.limits.max_slowdown)},
          {"max_difference", or_null(gate.limits.max_difference)},
          {"reason", gate.reason}};
}

}  // namespace

std::string write_stream_line(const Record& record, size_t more) {
  Json json = record_json(record, Rank::none);
  if (record.kernels.empty()) json.erase("kernels");
  json["more"] = more;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string write_result_json(const Result& result) {
  Json json = {{"schema", result_schema},
               {"command", result.command},
               {"complete", result.complete()},
               {"environment", result.environment},
               {"warnings", result.warnings}};
  const std::vector<Rank> ranks = rank_records(result);
  Json rows = Json::array();
  std::vector<size_t> written_as(result.records.size());
  for (size_t row = 0; row < result.records.size(); ++row) {
    const Record& record = result.records[row];
    written_as[row] = rows.size();
    if (record.complete || record.summary) rows.push_back(record_json(record, ranks[row]));
  }

  if (result.gate) json["gate"] = gate_json(*result.gate);
  if (const Comparison* worst = result.worst_comparison()) {
    json["comparison"] = comparison_json(*worst, written_as);
    for (const Comparison& each : result.comparisons) {
      json["comparisons"].push_back(comparison_json(each, written_as));
    }
  }
  if (result.tuning) json["tuning"] = tuning_json(*result.tuning, written_as);
  json["results"] = std::move(rows);
  return format_json(json);
}

}  // namespace infermeter
