#include "result/result_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/decode_text.hpp"
#include "base/lists.hpp"
#include "result/axes.hpp"
#include "result/figures.hpp"
#include "result/json_fields.hpp"
#include "result/json_writer.hpp"
#include "result/kernel_totals.hpp"
#include "result/ranking.hpp"

namespace infermeter {
namespace {

constexpr int max_nesting = 32;
constexpr size_t max_result_bytes = size_t{1} << 30U;
constexpr std::string_view time_fault = "needs a time that is not negative, inside its interval";

// JSON has no infinity, and null would read as "not checked".
double as_finite(double x) { return std::isfinite(x) ? x : std::numeric_limits<double>::max(); }

// The figures that are members of `holder`. Inside `latency_ms` they go without their unit.
template <class Holder>
void list_figures(auto& io, Holder& holder, bool (*is_due)(const Figure&) = nullptr) {
  for (const Figure& figure : figures()) {
    if (is_due != nullptr && !is_due(figure)) continue;
    const std::string_view name = figure.name;
    const auto list = [&](auto member) {
      if constexpr (requires { holder.*member; }) {
        const auto key = Is<Holder, Latency> ? name.substr(0, name.rfind("_ms")) : name;
        if constexpr (Is<Holder, Record>) return io.sparse(key, holder.*member);
        io.field(key, holder.*member);
      }
    };
    std::visit(list, figure.source);
  }
}

// A figure under `key`, with the interval that it must lie in. Returns the lower end.
double list_estimate(auto& io, std::string_view key, auto& value, auto& interval,
                     std::string_view fault) {
  io.need(key, value);
  io.interval(interval);
  io.check(!interval || (interval->low <= value && value <= interval->high), fault);
  return interval ? interval->low : value;
}

void list_positive(auto& io, std::string_view key, auto& estimate) {
  const std::string fault = fmt::format("needs a positive {} inside its interval", key);
  io.check(list_estimate(io, key, estimate.value, estimate.interval, fault) > 0, fault);
}

void list_time(auto& io, auto& ms, auto& interval) {
  io.check(list_estimate(io, "ms", ms, interval, time_fault) >= 0, time_fault);
}

constexpr auto list_counted = [](auto& io, auto& rate) { list_positive(io, "calls_per_s", rate); };

// What a row's fields imply, or need of each other.
void finish_reading(const JsonReader& io, Record& row) {
  if (!io.has("complete")) row.complete = true;
  const auto was_counted = [](const Observation& seen) { return seen.calls_per_s > 0; };
  const auto& observations = row.measurement.observations;
  if (row.summary && !observations.empty() && std::ranges::all_of(observations, was_counted))
    io.check(row.summary->calls_per_s.has_value(), "lacks `counted`, which its observations have");
  io.check(std::ranges::all_of(observations,
                               [&](const Observation& seen) {
                                 return seen.queueing.has_value() == (row.point.rate > 0);
                               }),
           "has observations that do not go with its `rate`");
  // Older results name the output only in a warning.
  constexpr std::string_view start = "output '";
  for (const auto& [kind, text] : row.warnings) {
    const size_t end = text.find("' holds NaN", start.size());
    if (!row.non_finite_output && text.starts_with(start) && end != std::string::npos)
      row.non_finite_output = text.substr(start.size(), end - start.size());
  }
}

void list_peak_shares(JsonWriter& io, const KernelRow& kernel, const Record& row) {
  io.derived("arithmetic_share", arithmetic_share(kernel, row.peaks));
  io.derived("bandwidth_share", bandwidth_share(kernel, row.peaks));
}

void list_total(JsonWriter& io, const KernelTotal& total, const Record& row) {
  io.sparse("op", total.sum.op);
  io.derived("kernels", total.count);
  list_time(io, total.sum.ms, total.sum.interval);
  io.derived("flops", total.sum.flops);
  io.derived("bytes", total.sum.bytes);
  list_peak_shares(io, total.sum, row);
}

template <class Value>
std::optional<Value> only_if(bool is_there, Value value) {
  return is_there ? std::optional(value) : std::nullopt;
}

}  // namespace

// The reader and the writer find these by their argument's namespace.

void list_fields(auto& io, Is<Latency> auto& latency) {
  list_positive(io, "median", latency.median);
  list_figures(io, latency);
}

void list_fields(auto& io, Is<Likeness> auto& likeness) {
  for (const LikenessMeasure& measure : likeness_measures())
    io.field(measure.name, likeness.*measure.member);
}

void list_fields(auto& io, Is<OutputError> auto& error) {
  io.need("rel_l2", error.rel_l2);
  io.need("max_abs", error.max_abs);
  list_fields(io, error.likeness);
}

NLOHMANN_JSON_SERIALIZE_ENUM(LimitVerdict, {{LimitVerdict::undecided, "undecided"},
                                            {LimitVerdict::met, "met"},
                                            {LimitVerdict::missed, "missed"}})

void list_fields(auto& io, Is<Replayed> auto& replayed) {
  io.need("tails_ms", replayed.tails_ms);
  io.need("late_share", replayed.late_share);
  io.need("max_rate", replayed.max_rate);
  io.check(replayed.tails_ms.size() == tail_percentiles.size(), "needs a time for each percentile");
}

void list_fields(auto& io, Is<Queueing> auto& window) {
  io.need("rate", window.rate);
  io.need("span_ms", window.span_ms);
  io.need("unserved", window.unserved);
  io.need("utilisation", window.utilisation);
  io.need("lag_ms", window.lag_ms);
  io.need("worst_lag_ms", window.worst_lag_ms);
  io.need("burstiness", window.burstiness);
  io.need("late", window.late);
  io.need("tails_ms", window.tails_ms);
  io.need("replayed", window.replayed);
  io.check(window.tails_ms.size() == tail_percentiles.size() &&
               std::min({window.rate, window.span_ms, window.utilisation,
                         std::ranges::min(window.tails_ms)}) > 0 &&
               window.burstiness >= 1 && std::min(window.late, window.unserved) >= 0,
           "holds a time or a count that cannot be");
}

template <Is<Load> Value>
void list_fields(auto& io, Value& load) {
  io.need("rate", load.rate);
  io.need("arrivals", load.arrivals);
  io.need("achieved_rate", load.achieved_rate);
  io.need("requests", load.requests);
  io.field("late", load.late);
  io.need("unserved", load.unserved);
  io.need("verdict", load.verdict);
  io.need("utilisation", load.utilisation);
  io.need("sender_lag_ms", load.sender_lag_ms);
  for (size_t which = 0; which < tail_percentiles.size(); ++which) {
    auto tail = which < load.tails_ms.size() ? std::optional(load.tails_ms[which]) : std::nullopt;
    io.object(fmt::format("p{:g}", tail_percentiles.at(which)), tail,
              [](auto& inner, auto& time) { list_positive(inner, "ms", time); });
    if constexpr (!std::is_const_v<Value>) {
      if (tail && which == load.tails_ms.size()) load.tails_ms.push_back(*tail);
    }
  }
  io.object("max_rate", load.max_rate, [](auto& inner, auto& ends) {
    inner.need("low", ends.low);
    inner.need("high", ends.high);
  });
}

static void list_rate(JsonWriter& io, double rate) {
  if (rate == highest_rate) return io.need("rate", std::string_view("max"));
  io.sparse("rate", only_if(rate > 0, rate));
}

static void list_rate(const JsonReader& io, double& rate) {
  if (io.has("rate") && io["rate"].is_text() && io["rate"].text() == "max") {
    rate = highest_rate;
  } else {
    io.field("rate", rate);
  }
}

void list_fields(auto& io, Is<Observation> auto& seen) {
  constexpr int64_t max_calls = int64_t{1} << 40;
  io.field("turn", seen.turn);
  list_figures(io, seen, [](const Figure& figure) { return figure.unit == Unit::ms; });
  io.field("warmup_calls", seen.warmup_calls);
  io.field("setup_ms", seen.setup_ms);
  io.field("spent_ms", seen.spent_ms);
  list_figures(io, seen, [](const Figure& figure) { return figure.unit != Unit::ms; });
  io.field("calls", seen.calls);
  io.field("median_ms", seen.median_ms);
  io.field("mean_ms", seen.mean_ms);
  io.field("std_ms", seen.std_ms);
  io.field("min_ms", seen.min_ms);
  io.field("max_ms", seen.max_ms);
  io.field("device_ms", seen.device_ms);
  io.field("calls_per_s", seen.calls_per_s);
  io.field("throttled_ms", seen.throttled_ms);
  io.field("cpu_ms", seen.cpu_ms);
  io.field("round_medians_ms", seen.round_medians_ms);
  io.sparse("queueing", seen.queueing);
  io.check(seen.calls > 0 && seen.calls <= max_calls && seen.turn >= 0 && seen.turn <= max_calls &&
               seen.min_ms > 0 && seen.median_ms >= seen.min_ms && seen.max_ms >= seen.median_ms &&
               std::ranges::all_of(seen.round_medians_ms, [](double ms) { return ms > 0; }),
           "holds a time or a count that cannot be");
}

template <Is<Histogram> Value>
void list_fields(auto& io, Value& histogram) {
  std::vector<int> bins = map_list(histogram.counts, &Histogram::Bin::first);
  std::vector<int64_t> counts = map_list(histogram.counts, &Histogram::Bin::second);
  io.need("bins", bins);
  io.need("counts", counts);
  io.check(bins.size() == counts.size(), "needs one count for each bin");
  if constexpr (!std::is_const_v<Value>) {
    histogram.counts.reserve(bins.size());
    for (size_t i = 0; i < bins.size(); ++i) histogram.counts.emplace_back(bins[i], counts[i]);
    if (!std::ranges::is_sorted(bins)) std::ranges::sort(histogram.counts);
  }
}

void list_fields(auto& io, Is<Measurement> auto& measurement) {
  io.derived("processes", std::ssize(measurement.observations));
  io.derived("calls", measurement.calls());
  io.need("observations", measurement.observations);
  io.need("histogram", measurement.histogram);
}

void list_fields(auto& io, Is<GpuReadings> auto& gpu) {
  io.field("memory_mb", gpu.memory_mb);
  io.field("clock_mhz", gpu.clock_mhz);
  io.derived("throttled", only_if(gpu.throttled_by.has_value(), gpu.is_throttled()));
  io.field("throttled_by", gpu.throttled_by);
  io.field("other_processes", gpu.other_processes);
  io.field("power_w", gpu.power_w);
  io.field("energy_mj", gpu.energy_mj);
}

void list_fields(auto& io, Is<InputRecord> auto& input) {
  io.need("name", input.name);
  io.need("type", input.type);
  io.need("shape", input.shape);
  io.field("batch_axis", input.batch_axis);
  io.need("shape_guessed", input.shape_guessed);
  io.need("values", input.values);
  io.sparse("digest", input.digest);
}

void list_fields(auto& io, Is<OutputRecord> auto& output) {
  io.need("name", output.name);
  io.need("type", output.type);
  io.need("shape", output.shape);
}

void list_fields(auto& io, Is<ClassScore> auto& score) {
  io.need("label", score.label);
  io.nullable("name", score.name);
  io.need("samples", score.samples);
  io.need("predicted", score.predicted);
  io.need("correct", score.correct);
  io.derived("precision", score.precision());
  io.derived("recall", score.recall());
}

void list_fields(auto& io, Is<Accuracy> auto& accuracy) {
  io.need("samples", accuracy.samples);
  io.need("correct", accuracy.correct);
  io.check(accuracy.samples > 0 && accuracy.correct >= 0 && accuracy.correct <= accuracy.samples,
           "holds a count that cannot be");
  io.derived("top1", accuracy.top1());
  list_figures(io, accuracy);
  io.field("output", accuracy.output);
  io.field("scores", accuracy.scores);
  io.need("classes", accuracy.classes);
}

template <Is<KernelRow> Value>
void list_fields(auto& io, Value& kernel) {
  io.need("op", kernel.op);
  io.need("nodes", kernel.nodes);
  if (std::is_const_v<Value> && !kernel.interval) {
    io.need("ms", kernel.ms);
  } else {
    list_time(io, kernel.ms, kernel.interval);
  }
  io.sparse("source", kernel.source);
  io.field("name", kernel.name);
  io.field("node_ops", kernel.node_ops);
  io.field("precision", kernel.precision);
  io.field("flops", kernel.flops);
  io.field("bytes", kernel.bytes);
}

static void list_upper_end(JsonWriter& io, const Prediction& prediction) {
  io.need("ci_high", only_if(!prediction.is_lower_bound(), prediction.interval.high));
  io.need("lower_bound", prediction.is_lower_bound());
}

static void list_upper_end(const JsonReader& io, Prediction& prediction) {
  prediction.interval.high = std::numeric_limits<double>::infinity();
  if (!io.has("lower_bound") || !io["lower_bound"].as<bool>())
    io.need("ci_high", prediction.interval.high);
}

void list_fields(auto& io, Is<Prediction> auto& prediction) {
  auto& [low, high] = prediction.interval;
  io.need("ms", prediction.ms);
  io.need("ci_low", low);
  list_upper_end(io, prediction);
  io.check(low >= 0 && low <= prediction.ms && prediction.ms <= high, time_fault);
  io.field("profile", prediction.profile);
  io.field("target", prediction.target);
  io.field("basis", prediction.basis);
  io.field("shares", prediction.shares);
  io.field("outside_share", prediction.outside_share);
  io.sparse("max_latency_ms", prediction.max_latency_ms);
  if (const auto verdict = prediction.verdict()) io.derived("verdict", name_of(*verdict));
  io.object("check", prediction.checked_ms, [&](auto& inner, auto& checked) {
    list_time(inner, checked.value, checked.interval);
    inner.derived("error", prediction.error_against(checked.value));
  });
}

// What was measured lies flat in a row, with nulls where a struct is missing, so that its writing
// and its reading differ.
static void list_summary(JsonWriter& io, const Record& row) {
  const auto& [summary, error, compilation, work] =
      std::tie(row.summary, row.error, row.compilation, row.work);
  const auto write_figures = [&](bool of_timing) {
    for (const Figure& figure : figures()) {
      const bool is_field = std::holds_alternative<Figure::Derived>(figure.source) ||
                            std::holds_alternative<double ProcessFigures::*>(figure.source);
      if (is_field && (figure.group == Figure::timing) == of_timing)
        io.derived(figure.name, figure.of(row));
    }
  };
  summary ? io.field("latency_ms", summary->latency) : io.field("latency_ms", nullptr);
  write_figures(true);
  const auto [rel_l2, max_abs, likeness] = error.value_or(OutputError{});
  io.field("error", only_if(error.has_value(),
                            OutputError{as_finite(rel_l2), as_finite(max_abs), likeness}));
  if (summary) io.object("counted", summary->calls_per_s, list_counted);
  io.field("error_limit", row.error_limit);
  io.field("conversion", row.conversion);
  io.field("accuracy", row.accuracy);
  io.field("compile_ms", compilation ? std::optional(compilation->ms) : std::nullopt);
  io.field("cached", compilation ? std::optional(compilation->cached) : std::nullopt);
  io.field("device_ms", summary ? summary->device_ms : std::nullopt);
  io.field("cpu_ms", summary ? summary->cpu_ms : std::nullopt);
  io.field("gpu", row.measurement.gpu);
  io.field("flops", work ? work->flops : std::nullopt);
  io.field("bytes", work ? only_if(work->bytes > 0, work->bytes) : std::nullopt);
  write_figures(false);
}

static void list_summary(const JsonReader& io, Record& row) {
  if (row.status == Status::ok && (!io.has("prediction") || io.has("latency_ms"))) {
    Summary& summary = row.summary.emplace();
    io.need("latency_ms", summary.latency);
    list_figures(io, summary);
    io.object("counted", summary.calls_per_s, list_counted);
    io.field("device_ms", summary.device_ms);
    io.field("cpu_ms", summary.cpu_ms);
  }
  io.field("error", row.error);
  io.field("error_limit", row.error_limit);
  io.field("conversion", row.conversion);
  io.field("accuracy", row.accuracy);
  if (io.has("compile_ms")) {
    io.need("compile_ms", row.compilation.emplace().ms);
    io.field("cached", row.compilation->cached);
  }
  io.field("gpu", row.measurement.gpu);
  if (io.has("flops") || io.has("bytes")) {
    io.field("flops", row.work.emplace().flops);
    io.field("bytes", row.work->bytes);
  }
}

static void list_kernels(JsonWriter& io, const Record& row) {
  // A line of a stream has its kernels only where they are asked for.
  if (row.kernels.empty() && (!row.prediction || io.is_one_line())) return;
  if (row.prediction) return io.field("kernels", row.kernels);
  io.objects("kernels", row.kernels, [&](const KernelRow& kernel) {
    list_fields(io, kernel);
    list_peak_shares(io, kernel, row);
  });
  io.derived("kernel_sum", [&] { list_total(io, total_of(row.kernels), row); });
  io.objects("operators", totals_by_operator(row.kernels),
             [&](const KernelTotal& total) { list_total(io, total, row); });
}

static void list_kernels(const JsonReader& io, Record& row) { io.field("kernels", row.kernels); }

// A rank depends on the other rows.
void list_fields(auto& io, Is<Record> auto& row, Rank rank = Rank::none) {
  io.need("model", row.point.model);
  for (const Axis& axis : axes()) {
    const auto list = [&](auto member) {
      axis.is_optional ? io.field(axis.name, row.point.*member)
                       : io.need(axis.name, row.point.*member);
    };
    axis.is_rate() ? list_rate(io, row.point.rate) : std::visit(list, axis.member);
  }
  io.field("dims", row.point.dims);
  io.sparse("shapes", row.point.shapes);
  io.sparse("gpu_flags", row.point.gpu_flags);
  io.need("status", row.status);
  io.nullable("reason", row.reason);
  io.field("complete", row.complete);
  io.derived("rank", only_if(rank != Rank::none, rank));
  io.field("effective", row.effective);
  io.field("warnings", row.warnings);
  list_summary(io, row);
  io.sparse("likeness_limits", row.likeness_limits);
  io.sparse("covered_ms", row.covered_ms);
  io.sparse("load", row.load);
  io.sparse("machine", row.machine);
  io.sparse("prediction", row.prediction);
  if (row.prediction && row.prediction->max_latency_ms)
    io.derived("frames_per_s", row.prediction->frames_per_s(row.point.batch));
  list_figures(io, row);
  io.sparse("peaks", row.peaks);
  list_kernels(io, row);
  io.field("inputs", row.inputs);
  io.field("outputs", row.outputs);
  io.nullable("unchecked", row.unchecked);
  io.field("non_finite_output", row.non_finite_output);
  io.nullable("resume_failure", row.resume_failure);
  io.field("fingerprint", row.fingerprint);
  io.field("digests", row.digests);
  io.field("measurement", row.measurement);
  if constexpr (std::same_as<decltype(row), Record&>) finish_reading(io, row);
}

void list_fields(auto& io, Is<Tuning> auto& tuning) {
  io.need("goal", tuning.goal);
  io.need("finding", tuning.finding);
  io.need("met", tuning.met);
  io.field("pick", tuning.pick);
  io.field("baseline", tuning.baseline);
  io.need("ties", tuning.ties);
  if (!tuning.gain) io.derived("gain", nullptr);
  io.object("gain", tuning.gain,
            [](auto& inner, auto& gain) { list_positive(inner, "ratio", gain); });
  io.field("undecided", tuning.undecided);
}

static void list_difference(JsonWriter& io, const std::optional<double>& rel_l2) {
  io.field("difference", only_if(rel_l2.has_value(), as_finite(rel_l2.value_or(0))));
}

static void list_difference(const JsonReader& io, std::optional<double>& rel_l2) {
  io.field("difference", rel_l2);
}

void list_fields(auto& io, Is<Comparison> auto& comparison) {
  list_positive(io, "ratio", comparison.ratio);
  io.derived("verdict", comparison.verdict());
  io.need("paired", comparison.paired);
  io.need("a", comparison.a);
  io.need("b", comparison.b);
  list_difference(io, comparison.difference.rel_l2);
  io.nullable("difference_output", comparison.difference.output);
  io.nullable("difference_reason", comparison.difference.reason);
  io.nullable("mismatch", comparison.mismatch);
  io.field("max_slowdown", comparison.max_slowdown);
  io.field("gate", comparison.gate);
}

void list_fields(auto& io, Is<Gate> auto& gate) {
  io.need("outcome", gate.outcome);
  io.field("max_slowdown", gate.limits.max_slowdown);
  io.field("max_difference", gate.limits.max_difference);
  io.object("max_latency", gate.limits.max_latency, [](auto& inner, auto& limit) {
    inner.need("ms", limit.ms);
    inner.need("percentile", limit.percentile);
  });
  io.need("reason", gate.reason);
}

static void list_environment(JsonWriter& io, const Environment& environment) {
  Json json = environment;
  if (environment.cpu_quota < 0) json.erase("cpu_quota");
  io.field("environment", json);
}

static void list_environment(const JsonReader& io, Environment& environment) {
  io.field("environment", environment);
}

void list_fields(auto& io, Is<Result> auto& result) {
  io.field("command", result.command);
  io.derived("complete", result.complete());
  list_environment(io, result.environment);
  io.field("warnings", result.warnings);
  io.sparse("gate", result.gate);
  if (const Comparison* worst = result.worst_comparison()) io.derived("comparison", *worst);
  io.sparse("comparisons", result.comparisons);
  io.sparse("tuning", result.tuning);
}

void to_json(Json& json, const GpuReadings& readings) {
  JsonWriter io(JsonText::Layout::one_line);
  io.write(readings);
  json = Json::parse(io.take());
}

void from_json(const Json& json, GpuReadings& readings) {
  JsonReader(JsonDocument(compact_json(json), max_nesting)).read(readings);
}

std::string as_saved(const std::string& text) {
  return is_utf8(text) ? text : Json::parse(compact_json(text)).get<std::string>();
}

std::string write_stream_line(const Record& record, size_t more) {
  JsonWriter io(JsonText::Layout::one_line);
  io.write([&] {
    list_fields(io, record);
    io.derived("more", static_cast<int64_t>(more));
  });
  return io.take();
}

std::string write_result_json(const Result& result) {
  const std::vector<Rank> ranks = rank_records(result);
  std::vector<size_t> started;
  std::vector<size_t> row_indices;
  for (size_t row = 0; row < result.records.size(); ++row) {
    row_indices.push_back(started.size());
    if (result.records[row].has_started()) started.push_back(row);
  }
  JsonWriter io(JsonText::Layout::indented, row_indices);
  io.write([&] {
    io.need("schema", result_schema);
    list_fields(io, result);
    io.objects("results", started,
               [&](size_t row) { list_fields(io, result.records[row], ranks[row]); });
  });
  return io.take();
}

Result parse_result_json(std::string_view text) {
  if (text.size() > max_result_bytes) throw InputError("it is past the limit of 1 GB");
  const JsonDocument document(text, max_nesting);
  Result result;
  const JsonReader io(document, &result.records);
  if (!io.has("schema")) throw InputError("it has no schema field, so it is no infermeter result");
  if (const auto schema = io["schema"].as<double>(); schema != result_schema) {
    throw InputError(fmt::format("it has schema {}, and this version reads {}; upgrade infermeter",
                                 schema, result_schema));
  }
  io.need("results", result.records);
  list_fields(io, result);
  result.lacks_rows = io.has("complete") && !io["complete"].as<bool>();
  return result;
}

Result load_result(const Path& path) { return load_document(path, "result", parse_result_json); }

}  // namespace infermeter
