#include <fmt/format.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/formats.hpp"
#include "report/kernels.hpp"
#include "report/load.hpp"
#include "report/predictions.hpp"
#include "report/rows.hpp"
#include "result/axes.hpp"
#include "result/figures.hpp"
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

void add_figures(Sheet& sheet, const Record& record, Figure::Group group) {
  for (const Figure& figure : figures()) {
    if (figure.group != group || figure.name.empty()) continue;
    const std::optional<double> value = figure.of(record);
    if (figure.unit == Unit::flag && value) {
      sheet.text(figure.name, format_in(figure.unit, value));
    } else {
      sheet.number(figure.name, value);
    }
  }
}

// Optional axes stand after the columns that every result has always had.
void add_axes(Sheet& sheet, const Case& point, bool optional) {
  for (const Axis& axis : axes()) {
    if (axis.is_optional == optional && !axis.is_rate()) sheet.text(axis.name, axis.text(point));
  }
}

void add_what_ran(Sheet& sheet, const Record& record, const Warnings& of_run) {
  const Effective ran = record.effective.value_or(Effective{});
  sheet.text("runtime_version", ran.runtime_version);
  sheet.text("effective_precision", ran.precision);
  sheet.number("effective_threads", when(ran.threads > 0, static_cast<double>(ran.threads)));
  const auto describe_input = [](const InputRecord& input) {
    return "input " + quote(input.name) + ": " + describe_feed(input);
  };
  sheet.text("inputs", join(map_list(record.inputs, describe_input), " | "));
  sheet.text("changes", join(ran.changes, " | "));
  std::vector<std::string> warnings = record.warnings.texts();
  append(warnings, of_run.texts());
  sheet.text("warnings", join(warnings, " | "));
  add_figures(sheet, record, Figure::scores);
  sheet.text("scheme", record.conversion ? record.conversion->scheme : "");
  add_figures(sheet, record, Figure::running);
  sheet.text("pipeline", ran.pipeline);
  sheet.text("caches", ran.caches);
  sheet.text("gpu", ran.gpu);
  sheet.text("driver", ran.driver);
  sheet.text("transfers", ran.transfers);
}

void add_outputs_and_shapes(Sheet& sheet, const Record& record) {
  const auto describe = [](const OutputRecord& output) { return describe_output(output); };
  sheet.text("shapes", format_input_shapes(record.point));
  sheet.text("fixed_shapes",
             record.effective ? format_in(Unit::flag, record.effective->fixed_shapes ? 1 : 0) : "");
  sheet.text("outputs", join(map_list(record.outputs, describe), " | "));
  sheet.text("unchecked", record.unchecked);
}

// A comparison stands on the row of its B.
void add_ratio(Sheet& sheet, const Comparison* found) {
  const bool is_b = found != nullptr;
  const Comparison comparison = is_b ? *found : Comparison{};
  sheet.number("ratio", when(is_b, comparison.ratio.value));
  sheet.interval("ratio_ci_low", "ratio_ci_high", comparison.ratio.interval);
  sheet.text("verdict", is_b ? std::string(name_of(comparison.verdict())) : "");
}

// Only a comparison has these. The gate's outcome is that of the whole result, on every line.
void add_difference_and_gate(Sheet& sheet, const Result& result, const Comparison* found) {
  const Comparison comparison = found != nullptr ? *found : Comparison{};
  sheet.number("difference", comparison.difference.rel_l2);
  sheet.text("difference_output", comparison.difference.output);
  sheet.text("difference_reason", comparison.difference.reason);
  sheet.text("mismatch", comparison.mismatch);
  const Gate gate = result.gate.value_or(Gate{});
  sheet.text("gate", result.gate ? std::string(name_of(gate.outcome)) : "");
  sheet.number("max_slowdown", gate.limits.max_slowdown);
  sheet.number("max_difference", gate.limits.max_difference);
}

void add_load(Sheet& sheet, const Record& record) {
  const Load load = record.load.value_or(Load{});
  sheet.text("rate", std::ranges::find_if(axes(), &Axis::is_rate)->text(record.point));
  sheet.text("arrivals", load.arrivals);
  sheet.text("load_verdict", record.load ? std::string(name_of(load.verdict)) : "");
  add_figures(sheet, record, Figure::load);
  for (size_t which = 0; which < tail_percentiles.size(); ++which) {
    const std::string name = fmt::format("p{:g}_ci_", tail_percentiles.at(which));
    sheet.interval(name + "low_ms", name + "high_ms",
                   which < load.tails_ms.size() ? load.tails_ms[which].interval : std::nullopt);
  }
}

void add_prediction(Sheet& sheet, const Record& record) {
  const bool has_one = record.prediction.has_value();
  const Prediction prediction = record.prediction.value_or(Prediction{});
  sheet.text("profile", prediction.profile);
  sheet.text("target", prediction.target);
  sheet.number("predicted_ms", when(has_one, prediction.ms));
  sheet.number("predicted_low_ms", when(has_one, prediction.interval.low));
  sheet.number("predicted_high_ms",
               when(has_one && !prediction.is_lower_bound(), prediction.interval.high));
  const auto& checked = prediction.checked_ms;
  sheet.number("checked_ms", checked ? std::optional(checked->value) : std::nullopt);
  for (const std::string source : kernel_sources)
    sheet.number(source + "_share", when(has_one, share_from(prediction, source)));
  sheet.text("lower_bound",
             has_one ? format_in(Unit::flag, prediction.is_lower_bound() ? 1 : 0) : "");
  sheet.number("max_latency_ms", prediction.max_latency_ms);
  sheet.text("latency_verdict",
             prediction.verdict() ? std::string(name_of(*prediction.verdict())) : "");
  sheet.number("frames_per_s", when(has_one, prediction.frames_per_s(record.point.batch)));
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
  const bool predicts = result.has_predictions();
  const bool has_kernels = !predicts && std::ranges::any_of(result.records, is_profiled);
  const bool has_gpu = !predicts && std::ranges::any_of(result.records, [](const Record& record) {
    return is_accelerator(record.point.device);
  });
  const bool is_loaded = has_load(result);
  std::vector<const Comparison*> comparisons(result.records.size());  // by the row of B
  for (const Comparison& comparison : result.comparisons) comparisons[comparison.b] = &comparison;
  for (size_t row = 0; row < result.records.size(); ++row) {
    const Record& record = result.records[row];
    if (!record.has_started()) continue;
    sheet.start_row();
    sheet.text("model", record.point.model);
    add_axes(sheet, record.point, false);
    sheet.text("dims", format_dim_sizes(record.point.dims));
    sheet.text("status", std::string(name_of(record.status)));
    sheet.text("reason", record.resume_failure.empty() ? record.reason : record.resume_failure);
    sheet.text("complete", record.complete ? "true" : "false");
    add_figures(sheet, record, Figure::timing);
    const Comparison* comparison = comparisons[row];
    add_ratio(sheet, comparison);
    add_what_ran(sheet, record, result.warnings);
    add_axes(sheet, record.point, true);
    if (has_gpu) {
      sheet.text("effective_device", record.effective ? record.effective->device : "");
      sheet.text("gpu_flags", replace_all(format_gpu_flags(record.point), "--", ""));
      add_figures(sheet, record, Figure::gpu);
    }
    if (result.gate || !result.comparisons.empty())
      add_difference_and_gate(sheet, result, comparison);
    add_outputs_and_shapes(sheet, record);
    if (is_loaded) add_load(sheet, record);
    if (has_kernels) add_kernel_lines(sheet, record);
    if (predicts) add_prediction(sheet, record);
  }
  return csv_table(sheet.grid());
}

}  // namespace infermeter
