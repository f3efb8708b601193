#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/formats.hpp"
#include "report/kernels.hpp"
#include "report/predictions.hpp"
#include "report/rows.hpp"
#include "result/axes.hpp"
#include "result/kernel_totals.hpp"

namespace infermeter {
namespace {

// Collects cells by column title, row after row.
class Sheet {
 public:
  void start_row() { next_ = 0; }
  void text(std::string_view title, std::string cell) {
    column(title, true).push_back(std::move(cell));
  }
  void number(std::string_view title, std::optional<double> value) {
    column(title, false).push_back(value ? fmt::format("{}", *value) : "");
  }
  void interval(std::string_view low, std::string_view high, const std::optional<Interval>& value) {
    number(low, value ? std::optional(value->low) : std::nullopt);
    number(high, value ? std::optional(value->high) : std::nullopt);
  }
  /// Starts a row with the cells that the last one has in its first `columns`.
  void repeat_row(size_t columns) {
    for (next_ = 0; next_ < columns; ++next_) {
      std::vector<std::string>& cells = grid_[next_].cells;
      cells.push_back(cells.back());
    }
  }
  size_t filled() const { return next_; }
  const Grid& grid() const { return grid_; }

 private:
  std::vector<std::string>& column(std::string_view title, bool is_text) {
    if (next_ == grid_.size()) grid_.push_back({std::string(title), is_text});
    return grid_[next_++].cells;
  }

  Grid grid_;
  size_t next_ = 0;
};

std::optional<double> when(bool known, double value) {
  return known ? std::optional(value) : std::nullopt;
}

void add_figures(Sheet& sheet, const Record& record) {
  const bool ran = record.summary.has_value();
  const Summary summary = record.summary.value_or(Summary{});
  const Latency& latency = summary.latency;
  sheet.number("median_ms", when(ran, latency.median.value));
  sheet.interval("ci_low_ms", "ci_high_ms", latency.median.interval);
  sheet.number("mean_ms", when(ran, latency.mean));
  sheet.number("std_ms", latency.std);
  sheet.number("min_ms", when(ran, latency.min));
  sheet.number("max_ms", when(ran, latency.max));
  sheet.number("p90_ms", latency.p90);
  sheet.number("p95_ms", latency.p95);
  sheet.number("p99_ms", latency.p99);
  sheet.number("sample_ms", when(ran, ran ? 1000 / record.samples_per_s() : 0));
  sheet.number("calls_per_s", when(ran, ran ? record.calls_per_s() : 0));
  sheet.number("samples_per_s", when(ran, ran ? record.samples_per_s() : 0));
  sheet.number("load_ms", when(ran, summary.load_ms));
  sheet.number("first_run_ms", when(ran, summary.first_run_ms));
  sheet.number("warmup_ms", when(ran, summary.warmup_ms));
  sheet.number("peak_memory_mb", when(ran, summary.peak_memory_mb));
  const OutputError error = record.error.value_or(OutputError{});
  sheet.number("rel_l2", when(record.error.has_value(), error.rel_l2));
  sheet.number("max_abs", when(record.error.has_value(), error.max_abs));
  sheet.number("processes", static_cast<double>(record.measurement.observations.size()));
  sheet.number("calls", static_cast<double>(record.measurement.calls()));
}

// These came later than the rest, so they stand last.
void add_extras(Sheet& sheet, const Record& record) {
  const bool scored = record.accuracy.has_value();
  const Accuracy accuracy = record.accuracy.value_or(Accuracy{.samples = 1});
  sheet.number("samples", when(scored, static_cast<double>(accuracy.samples)));
  sheet.number("correct", when(scored, static_cast<double>(accuracy.correct)));
  sheet.number("top1", when(scored, accuracy.top1()));
  sheet.number("top5", accuracy.top5);
  sheet.number("loss", accuracy.loss);
  sheet.number("agreement", accuracy.agreement);
  const PrecisionChange change = record.conversion.value_or(PrecisionChange{});
  sheet.text("scheme", change.scheme);
  sheet.number("converted_flops_share", when(record.conversion.has_value(), change.flops_share));
  sheet.text("speed_only", change.speed_only ? "true" : "false");
  sheet.number("compile_ms",
               when(record.compilation.has_value(), record.compilation.value_or(Compilation{}).ms));
  sheet.number("device_ms", record.summary.value_or(Summary{}).device_ms);
  sheet.number("gflop_per_s", record.gflop_per_s());
  sheet.number("gb_per_s", record.gb_per_s());
  const Effective ran = record.effective.value_or(Effective{});
  sheet.text("pipeline", ran.pipeline);
  sheet.text("caches", ran.caches);
  sheet.text("gpu", ran.gpu);
  sheet.text("driver", ran.driver);
  sheet.text("transfers", ran.transfers);
  sheet.number("streams", static_cast<double>(record.point.streams));
}

void add_gpu_figures(Sheet& sheet, const Record& record) {
  const GpuReadings gpu = record.measurement.gpu.value_or(GpuReadings{});
  sheet.text("effective_device", record.effective ? record.effective->device : "");
  sheet.text("gpu_flags", replace_all(format_gpu_flags(record.point), "--", ""));
  sheet.number("gpu_memory_mb", gpu.memory_mb);
  sheet.number("gpu_clock_mhz", gpu.clock_mhz);
  sheet.text("gpu_throttled", gpu.throttled_by ? fmt::format("{}", gpu.is_throttled()) : "");
  sheet.number("gpu_power_w", gpu.power_w);
  sheet.number("gpu_energy_mj", gpu.energy_mj);
  sheet.number("idle_ms", record.idle_ms);
}

// A comparison stands on the row of its B.
void add_comparison(Sheet& sheet, const Result& result, size_t row) {
  const auto found = std::ranges::find(result.comparisons, row, &Comparison::b);
  const bool is_b = found != result.comparisons.end();
  const Comparison comparison = is_b ? *found : Comparison{};
  sheet.number("ratio", when(is_b, comparison.ratio.value));
  sheet.interval("ratio_ci_low", "ratio_ci_high", comparison.ratio.interval);
  sheet.text("verdict", is_b ? std::string(name_of(comparison.verdict())) : "");
}

// Only a comparison has these. The gate's outcome is that of the whole result, on every line.
void add_difference_and_gate(Sheet& sheet, const Result& result, size_t row) {
  const auto found = std::ranges::find(result.comparisons, row, &Comparison::b);
  const Comparison comparison = found != result.comparisons.end() ? *found : Comparison{};
  sheet.number("difference", comparison.difference.rel_l2);
  sheet.text("difference_output", comparison.difference.output);
  sheet.text("difference_reason", comparison.difference.reason);
  sheet.text("mismatch", comparison.mismatch);
  const Gate gate = result.gate.value_or(Gate{});
  sheet.text("gate", result.gate ? std::string(name_of(gate.outcome)) : "");
  sheet.number("max_slowdown", gate.limits.max_slowdown);
  sheet.number("max_difference", gate.limits.max_difference);
}

// A line for each kernel, after its row's cells. A row without kernels keeps its one line.
void add_kernel_lines(Sheet& sheet, const Record& record) {
  const size_t columns = sheet.filled();
  const bool has_any = is_profiled(record);
  const std::vector<KernelRow> none(1);
  const std::vector<KernelRow>& kernels = has_any ? record.kernels : none;
  const double sum_ms = total_of(kernels).sum.ms;
  const Peaks peaks = record.peaks.value_or(Peaks{});
  for (const KernelRow& kernel : kernels) {
    if (&kernel != kernels.data()) sheet.repeat_row(columns);
    sheet.number("kernel_sum_ms", when(has_any, sum_ms));
    sheet.number("peak_gflop_per_s", when(record.peaks.has_value(), peaks.gflop_per_s));
    sheet.number("peak_gb_per_s", when(record.peaks.has_value(), peaks.gb_per_s));
    sheet.text("kernel_op", kernel.op);
    sheet.text("kernel_name", kernel.name);
    sheet.text("kernel_nodes", join(kernel.nodes, " | "));
    sheet.text("kernel_node_ops", join(kernel.node_ops, " | "));
    sheet.text("kernel_precision", kernel.precision);
    sheet.number("kernel_ms", when(has_any, kernel.ms));
    sheet.interval("kernel_ci_low_ms", "kernel_ci_high_ms", kernel.interval);
    sheet.number("kernel_flops", kernel.flops);
    sheet.number("kernel_bytes", kernel.bytes);
    sheet.number("kernel_arithmetic_share", arithmetic_share(kernel, record.peaks));
    sheet.number("kernel_bandwidth_share", bandwidth_share(kernel, record.peaks));
  }
}

}  // namespace

std::string write_csv(const Result& result) {
  Sheet sheet;
  // The columns of predictions have one line for each row.
  const bool has_kernels =
      !has_predictions(result) && std::ranges::any_of(result.records, is_profiled);
  const bool has_gpu =
      !has_predictions(result) && std::ranges::any_of(result.records, [](const Record& record) {
        return is_accelerator(record.point.device);
      });
  for (size_t row = 0; row < result.records.size(); ++row) {
    const Record& record = result.records[row];
    if (!record.complete && !record.summary) continue;
    sheet.start_row();
    sheet.text("model", record.point.model);
    for (const Axis& axis : axes()) {
      if (axis.name != "streams") sheet.text(axis.name, axis.text(record.point));
    }
    sheet.text("dims", format_dim_sizes(record.point.dims));
    sheet.text("status", std::string(name_of(record.status)));
    sheet.text("reason", record.resume_failure.empty() ? record.reason : record.resume_failure);
    sheet.text("complete", record.complete ? "true" : "false");
    add_figures(sheet, record);
    add_comparison(sheet, result, row);

    const Effective ran = record.effective.value_or(Effective{});
    sheet.text("runtime_version", ran.runtime_version);
    sheet.text("effective_precision", ran.precision);
    sheet.number("effective_threads", when(ran.threads > 0, static_cast<double>(ran.threads)));
    std::vector<std::string> inputs;
    inputs.reserve(record.inputs.size());
    for (const InputRecord& input : record.inputs) {
      inputs.push_back("input " + quote(input.name) + ": " + describe_feed(input));
    }
    sheet.text("inputs", join(inputs, " | "));
    sheet.text("changes", join(ran.changes, " | "));
    std::vector<std::string> warnings = record.warnings;
    warnings.insert(warnings.end(), result.warnings.begin(), result.warnings.end());
    sheet.text("warnings", join(warnings, " | "));
    add_extras(sheet, record);
    if (has_gpu) add_gpu_figures(sheet, record);
    if (result.gate || !result.comparisons.empty()) add_difference_and_gate(sheet, result, row);
    if (has_kernels) add_kernel_lines(sheet, record);
  }
  Grid grid = sheet.grid();
  if (has_predictions(result))
    std::ranges::move(prediction_columns(result), std::back_inserter(grid));
  return csv_table(grid);
}

}  // namespace infermeter
