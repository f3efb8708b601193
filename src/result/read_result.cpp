#include <fmt/format.h>

#include <algorithm>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "result/axes.hpp"
#include "result/json_fields.hpp"
#include "result/result_json.hpp"

namespace infermeter {
namespace {

constexpr int max_nesting = 32;
constexpr size_t max_result_bytes = size_t{1} << 30U;

// A place in the document, which names itself in errors.
class Field {
 public:
  Field(const Json& json, std::string path) : json_(json), path_(std::move(path)) {}

  bool has(std::string_view key) const { return json_.contains(key) && !json_.at(key).is_null(); }

  Field operator[](std::string_view key) const {
    const std::string path = (path_.empty() ? "" : path_ + ".") + std::string(key);
    if (!has(key)) throw InputError(path + " is missing");
    return {json_.at(key), path};
  }

  std::vector<Field> items() const {
    if (!json_.is_array()) refuse("is not a list");
    std::vector<Field> fields;
    for (const Json& item : json_) {
      fields.emplace_back(item, fmt::format("{}[{}]", path_, fields.size()));
    }
    return fields;
  }

  template <class Value>
  Value as() const {
    try {
      return json_.get<Value>();
    } catch (const Json::exception& error) {
      refuse("is not valid: " + json_error_text(error));
    }
  }

  template <class Value>
  std::optional<Value> optional(std::string_view key) const {
    return has(key) ? std::optional((*this)[key].as<Value>()) : std::nullopt;
  }

  /// Leaves `value` as it is when the key is absent.
  template <class Value>
  void read(std::string_view key, Value& value) const {
    if (has(key)) value = (*this)[key].as<Value>();
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    throw InputError(path_ + " " + fault);
  }

 private:
  const Json& json_;
  std::string path_;
};

// A positive figure under `key`, inside its interval where it has one.
Estimate read_positive(const Field& field, std::string_view key) {
  Estimate figure{field[key].as<double>()};
  if (field.has("ci_low") || field.has("ci_high")) {
    figure.interval = {field["ci_low"].as<double>(), field["ci_high"].as<double>()};
  }
  const Interval interval = figure.interval.value_or(Interval{figure.value, figure.value});
  if (interval.low <= 0 || interval.low > figure.value || interval.high < figure.value) {
    field.refuse(fmt::format("needs a positive {} inside its interval", key));
  }
  return figure;
}

Summary read_summary(const Field& row) {
  const Field field = row["latency_ms"];
  Summary summary;
  Latency& latency = summary.latency;
  latency.median = read_positive(field, "median");
  field.read("mean", latency.mean);
  field.read("min", latency.min);
  field.read("max", latency.max);
  latency.std = field.optional<double>("std");
  latency.p90 = field.optional<double>("p90");
  latency.p95 = field.optional<double>("p95");
  latency.p99 = field.optional<double>("p99");
  row.read("load_ms", summary.load_ms);
  row.read("first_run_ms", summary.first_run_ms);
  row.read("warmup_ms", summary.warmup_ms);
  row.read("peak_memory_mb", summary.peak_memory_mb);
  summary.device_ms = row.optional<double>("device_ms");
  if (row.optional<int64_t>("streams") > 1) {
    summary.calls_per_s = read_positive(row["counted"], "calls_per_s");
  }
  return summary;
}

Measurement read_measurement(const Field& field) {
  constexpr int64_t max_calls = int64_t{1} << 40;
  Measurement measurement;
  for (const Field& item : field["observations"].items()) {
    const auto& seen = measurement.observations.emplace_back(item.as<Observation>());
    if (seen.calls <= 0 || seen.calls > max_calls || seen.turn < 0 || seen.turn > max_calls ||
        seen.min_ms <= 0 || seen.median_ms < seen.min_ms || seen.max_ms < seen.median_ms ||
        std::ranges::any_of(seen.round_medians_ms, [](double ms) { return ms <= 0; })) {
      item.refuse("holds a time or a count that cannot be");
    }
  }
  const auto bins = field["histogram"]["bins"].as<std::vector<int>>();
  const auto counts = field["histogram"]["counts"].as<std::vector<int64_t>>();
  if (bins.size() != counts.size()) field["histogram"].refuse("needs one count for each bin");
  for (size_t i = 0; i < bins.size(); ++i) measurement.histogram.counts[bins[i]] = counts[i];
  return measurement;
}

InputRecord read_input(const Field& field) {
  return {.name = field["name"].as<std::string>(),
          .type = field["type"].as<std::string>(),
          .shape = field["shape"].as<Shape>(),
          .batch_axis = field.optional<int64_t>("batch_axis"),
          .shape_guessed = field["shape_guessed"].as<bool>(),
          .values = field["values"].as<std::string>(),
          .digest = field.optional<std::string>("digest").value_or("")};
}

Accuracy read_accuracy(const Field& field) {
  Accuracy accuracy{.samples = field["samples"].as<int64_t>(),
                    .correct = field["correct"].as<int64_t>(),
                    .top5 = field.optional<double>("top5"),
                    .loss = field.optional<double>("loss"),
                    .agreement = field.optional<double>("agreement")};
  if (accuracy.samples <= 0 || accuracy.correct < 0 || accuracy.correct > accuracy.samples) {
    field.refuse("holds a count that cannot be");
  }
  field.read("output", accuracy.output);
  field.read("scores", accuracy.scores);
  for (const Field& item : field["classes"].items()) {
    accuracy.classes.push_back({item["label"].as<int64_t>(),
                                item.optional<std::string>("name").value_or(""),
                                item["samples"].as<int64_t>(), item["predicted"].as<int64_t>(),
                                item["correct"].as<int64_t>()});
  }
  return accuracy;
}

void read_extras(const Field& row, Record& record) {
  row.read("error_limit", record.error_limit);
  record.conversion = row.optional<PrecisionChange>("conversion");
  if (row.has("accuracy")) record.accuracy = read_accuracy(row["accuracy"]);
  if (row.has("compile_ms")) {
    record.compilation = {row["compile_ms"].as<double>(),
                          row.optional<bool>("cached").value_or(false)};
  }
  if (row.has("flops") || row.has("bytes")) {
    record.work = {row.optional<double>("flops"), row.optional<double>("bytes").value_or(0)};
  }
}

// A time under `ms`, inside its interval where it has one.
Estimate read_time(const Field& field) {
  Estimate time{field["ms"].as<double>()};
  if (field.has("ci_low") || field.has("ci_high")) {
    time.interval = {field["ci_low"].as<double>(), field["ci_high"].as<double>()};
  }
  const Interval interval = time.interval.value_or(Interval{time.value, time.value});
  if (interval.low < 0 || interval.low > time.value || interval.high < time.value) {
    field.refuse("needs a time that is not negative, inside its interval");
  }
  return time;
}

KernelRow read_kernel(const Field& field) {
  const Estimate time = read_time(field);
  KernelRow kernel{.op = field["op"].as<std::string>(),
                   .nodes = field["nodes"].as<std::vector<std::string>>(),
                   .ms = time.value,
                   .flops = field.optional<double>("flops"),
                   .bytes = field.optional<double>("bytes"),
                   .interval = time.interval};
  field.read("name", kernel.name);
  field.read("precision", kernel.precision);
  field.read("source", kernel.source);
  field.read("node_ops", kernel.node_ops);
  return kernel;
}

Prediction read_prediction(const Field& field) {
  const Estimate time = read_time(field);
  if (!time.interval) field.refuse("has no interval");
  Prediction prediction{.ms = time.value, .interval = *time.interval};
  field.read("profile", prediction.profile);
  field.read("target", prediction.target);
  field.read("basis", prediction.basis);
  field.read("shares", prediction.shares);
  field.read("outside_share", prediction.outside_share);
  if (field.has("check")) prediction.checked_ms = read_time(field["check"]);
  return prediction;
}

void read_breakdown(const Field& row, Record& record) {
  row.read("machine", record.machine);
  record.idle_ms = row.optional<double>("idle_ms");
  record.peaks = row.optional<Peaks>("peaks");
  if (row.has("prediction")) record.prediction = read_prediction(row["prediction"]);
  if (!row.has("kernels")) return;
  for (const Field& item : row["kernels"].items()) record.kernels.push_back(read_kernel(item));
}

std::optional<std::string> read_non_finite_output(const Field& row, const Record& record) {
  if (row.has("non_finite_output")) return row["non_finite_output"].as<std::string>();
  // Older results have it only in a warning.
  constexpr std::string_view start = "output '";
  for (const std::string& warning : record.warnings) {
    const size_t end = warning.find("' holds NaN", start.size());
    if (warning.starts_with(start) && end != std::string::npos)
      return warning.substr(start.size(), end - start.size());
  }
  return std::nullopt;
}

Record read_record(const Field& row) {
  Record record;
  record.point.model = row["model"].as<std::string>();
  for (const Axis& axis : axes()) {
    // Older results have none.
    if (axis.name == "streams" && !row.has(axis.name)) continue;
    std::visit(
        [&]<class Value>(Value Case::* field) { record.point.*field = row[axis.name].as<Value>(); },
        axis.member);
  }
  row.read("dims", record.point.dims);
  row.read("gpu_flags", record.point.gpu_flags);
  const auto status = parse_status(row["status"].as<std::string>());
  if (!status) row["status"].refuse("is not a known status");
  record.status = *status;
  record.complete = row.optional<bool>("complete").value_or(true);
  row.read("reason", record.reason);
  row.read("fingerprint", record.fingerprint);
  row.read("warnings", record.warnings);
  row.read("resume_failure", record.resume_failure);
  record.non_finite_output = read_non_finite_output(row, record);
  record.effective = row.optional<Effective>("effective");
  read_breakdown(row, record);
  if (record.status == Status::ok && (!record.prediction || row.has("latency_ms"))) {
    record.summary = read_summary(row);
  }
  if (row.has("error")) {
    record.error = {row["error"]["rel_l2"].as<double>(), row["error"]["max_abs"].as<double>()};
  }
  read_extras(row, record);
  if (row.has("inputs")) {
    for (const Field& input : row["inputs"].items()) record.inputs.push_back(read_input(input));
  }
  if (row.has("measurement")) record.measurement = read_measurement(row["measurement"]);
  record.measurement.gpu = row.optional<GpuReadings>("gpu");
  return record;
}

size_t read_row_index(const Field& index, const std::vector<Record>& records) {
  const auto number = index.as<double>();
  const bool is_row = number >= 0 && number < static_cast<double>(records.size());
  if (!is_row || !records[static_cast<size_t>(number)].summary)
    index.refuse("is not the index of a measured row");
  return static_cast<size_t>(number);
}

Tuning read_tuning(const Field& field, const std::vector<Record>& records) {
  const auto row = [&](const Field& index) { return read_row_index(index, records); };
  Tuning tuning{.goal = field["goal"].as<std::string>(),
                .finding = field["finding"].as<std::string>(),
                .met = field["met"].as<bool>()};
  field.read("undecided", tuning.undecided);
  if (field.has("pick")) tuning.pick = row(field["pick"]);
  if (field.has("baseline")) tuning.baseline = row(field["baseline"]);
  for (const Field& tie : field["ties"].items()) tuning.ties.push_back(row(tie));
  if (field.has("gain")) tuning.gain = read_positive(field["gain"], "ratio");
  return tuning;
}

GateOutcome read_outcome(const Field& field) {
  const auto outcome = parse_gate_outcome(field.as<std::string>());
  if (!outcome) field.refuse("is not a known outcome");
  return *outcome;
}

Comparison read_comparison(const Field& field, const std::vector<Record>& records) {
  Comparison comparison{read_row_index(field["a"], records), read_row_index(field["b"], records),
                        read_positive(field, "ratio"), field["paired"].as<bool>()};
  comparison.difference.rel_l2 = field.optional<double>("difference");
  field.read("difference_output", comparison.difference.output);
  field.read("difference_reason", comparison.difference.reason);
  field.read("mismatch", comparison.mismatch);
  comparison.max_slowdown = field.optional<double>("max_slowdown");
  if (field.has("gate")) comparison.gate = read_outcome(field["gate"]);
  return comparison;
}

Gate read_gate(const Field& field) {
  return {{field.optional<double>("max_slowdown"), field.optional<double>("max_difference")},
          read_outcome(field["outcome"]),
          field["reason"].as<std::string>()};
}

}  // namespace

Result parse_result_json(std::string_view text) {
  if (text.size() > max_result_bytes) throw InputError("it is past the limit of 1 GB");
  const Json json = parse_json(decode_text(text), max_nesting);
  const Field root(json, "");
  if (!root.has("schema"))
    throw InputError("it has no schema field, so it is no infermeter result");
  if (const auto schema = root["schema"].as<double>(); schema != result_schema) {
    throw InputError(fmt::format("it has schema {}, and this version reads {}; upgrade infermeter",
                                 schema, result_schema));
  }
  Result result;
  root.read("command", result.command);
  root.read("environment", result.environment);
  root.read("warnings", result.warnings);
  for (const Field& row : root["results"].items()) result.records.push_back(read_record(row));
  result.lacks_rows = !root.optional<bool>("complete").value_or(true);
  if (root.has("gate")) result.gate = read_gate(root["gate"]);
  if (root.has("tuning")) result.tuning = read_tuning(root["tuning"], result.records);
  if (root.has("comparisons")) {
    for (const Field& item : root["comparisons"].items()) {
      result.comparisons.push_back(read_comparison(item, result.records));
    }
  }
  return result;
}

Result load_result(const Path& path) { return load_document(path, "result", parse_result_json); }

}  // namespace infermeter
