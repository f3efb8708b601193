#include "report/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "report/findings.hpp"
#include "report/predictions.hpp"
#include "report/scores.hpp"
#include "result/axes.hpp"
#include "result/ranking.hpp"

namespace infermeter {
namespace {

using RecordCell = std::function<std::string(const Record&)>;
using Messages = std::function<std::vector<std::string>(const Record&)>;

constexpr size_t max_inputs_shown = 8;

std::string format_optional_ms(std::optional<double> ms) { return ms ? format_ms(*ms) : "-"; }

std::string format_error(const Record& record) {
  if (!record.error) return "-";
  if (record.error->rel_l2 > 1e99) return "inf";
  return record.error->rel_l2 == 0 ? "0" : fmt::format("{:.1e}", record.error->rel_l2);
}

std::string format_interval(const Record& record) {
  const Estimate& median = record.summary->latency.median;
  if (!median.interval) return "-";
  const double percent = 100 * median.relative_width();
  return percent < 1000 ? fmt::format("±{:.{}f}%", percent, percent < 10 ? 1 : 0) : "wide";
}

// `rows 1-3, 7`.
std::string format_rows(const std::vector<size_t>& rows) {
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < rows.size(); first = ++last) {
    while (last + 1 < rows.size() && rows[last + 1] == rows[last] + 1) ++last;
    runs.push_back(first == last ? fmt::format("{}", rows[first] + 1)
                                 : fmt::format("{}-{}", rows[first] + 1, rows[last] + 1));
  }
  return (rows.size() == 1 ? "row " : "rows ") + join(runs, ", ");
}

std::vector<std::string> describe_run(const Effective& ran) {
  std::vector<std::string> notes = ran.changes;
  std::vector<std::string> counts;
  counts.reserve(ran.kernels_by_precision.size());
  for (const auto& [precision, count] : ran.kernels_by_precision)
    counts.push_back(fmt::format("{} in {}", count, precision));
  if (!counts.empty())
    notes.push_back("convolution and matrix kernels that ran: " + join(counts, ", "));
  if (!ran.pipeline.empty()) notes.push_back("pipeline: " + ran.pipeline);
  if (ran.caches == "cold") notes.emplace_back("the caches were emptied before each call");
  if (!ran.gpu.empty())
    notes.push_back(
        fmt::format("{}, driver {}; host transfers are {}", ran.gpu, ran.driver, ran.transfers));
  return notes;
}

class Viewer {
 public:
  explicit Viewer(const Result& result) : result_(result) {
    for (size_t row = 0; row < result.records.size(); ++row) {
      if (result.records[row].complete || result.records[row].summary) shown_.push_back(row);
    }
  }

  ResultView view() const {
    ResultView view{
        .numbers = {"#"}, .headline = headline(), .details = details(), .extras = extras()};
    for (const size_t row : shown_) view.numbers.cells.push_back(std::to_string(row + 1));
    add_labels(view);
    view.verdicts = verdicts_of(result_);
    view.findings = findings_of(result_);
    view.notes = gather(notes_of);
    std::string note;
    view.classes = class_table(result_, note);
    if (!note.empty()) view.notes.insert(view.notes.begin(), note);
    view.failures = gather([](const Record& record) -> std::vector<std::string> {
      if (!record.resume_failure.empty())
        return {"kept as it was saved, since measuring more ended as " + record.resume_failure};
      if (record.status == Status::ok) return {};
      return {fmt::format("{}: {}", name_of(record.status), record.reason)};
    });
    view.warnings = gather([](const Record& record) { return record.warnings; });
    view.warnings.insert(view.warnings.end(), result_.warnings.begin(), result_.warnings.end());
    if (has_predictions(result_)) show_predictions(result_, view);
    return view;
  }

 private:
  Column column(std::string title, bool is_text, const RecordCell& cell) const {
    Column made{std::move(title), is_text};
    for (const size_t row : shown_) made.cells.push_back(cell(result_.records[row]));
    return made;
  }

  Column figures(std::string title, const RecordCell& cell) const {
    return column(std::move(title), false,
                  [&](const Record& r) { return r.summary ? cell(r) : ""; });
  }

  template <class Get>
  Column times(std::string title, const Get& get) const {
    return figures(std::move(title),
                   [&](const Record& r) { return format_optional_ms(get(*r.summary)); });
  }

  void add_labels(ResultView& view) const {
    Grid labels = {
        column("model", true, [](const Record& r) { return r.point.model; }),
        column("dims", true, [](const Record& r) { return format_dim_sizes(r.point.dims); })};
    for (const Axis& axis : axes()) {
      labels.push_back(column(std::string(axis.name), axis.most == 0,
                              [&](const Record& r) { return as_run(axis, r); }));
    }
    labels.push_back(
        column("flags", true, [](const Record& r) { return format_gpu_flags(r.point); }));
    labels.push_back(column("runtime", true,
                            [&](const Record& r) { return runtime_label(r, result_.records); }));
    std::vector<std::string> shared;
    for (Column& label : labels) {
      if (std::ranges::adjacent_find(label.cells, std::not_equal_to()) != label.cells.end()) {
        view.labels.push_back(std::move(label));
      } else if (!shown_.empty() && !label.cells[0].empty() &&
                 (label.title != "streams" || label.cells[0] != "1")) {
        shared.push_back(label.title + " " + label.cells[0]);
      }
    }
    const Environment& machine = result_.environment;
    std::vector<std::string> facts = {machine.cpu, plural(machine.usable_cpus, "processor")};
    for (const auto& [backend, version] : machine.runtimes) {
      facts.push_back(fmt::format("{} {}", backend, version));
    }
    view.heading = {join(shared, ", "), join(facts, ", ")};
  }

  Column marks() const {
    const std::vector<Rank> ranks = rank_records(result_);
    Column made{"", true};
    for (const size_t row : shown_) {
      const Record& record = result_.records[row];
      std::string mark = ranks[row] == Rank::best ? "best" : (ranks[row] == Rank::tie ? "tie" : "");

      if (record.is_speed_only()) mark = "speed only";
      if (!record.complete) mark = "partial";
      if (record.status != Status::ok) mark = name_of(record.status);
      if (!record.warnings.empty()) mark += mark.empty() ? "!" : " !";
      made.cells.push_back(mark);
    }
    return made;
  }

  // Adds the column if any row has a figure for it.
  void add_if_any(Grid& grid, std::string title, const RecordCell& cell) const {
    Column made = figures(std::move(title), cell);
    if (std::ranges::any_of(made.cells, [](const std::string& text) { return !text.empty(); }))
      grid.push_back(std::move(made));
  }

  template <class Format>
  void add_score(Grid& grid, std::string title, const Format& format) const {
    add_if_any(grid, std::move(title),
               [&](const Record& r) { return r.accuracy ? format(*r.accuracy) : ""; });
  }

  Grid headline() const {
    const auto figure = [](std::optional<double> value) {
      return value ? format_figure(*value) : "";
    };
    Grid grid = {times("median", [](const Summary& s) { return s.latency.median.value; }),
                 figures("95%", format_interval)};
    add_if_any(grid, "GFLOP/s", [&](const Record& r) { return figure(r.gflop_per_s()); });
    add_if_any(grid, "GB/s", [&](const Record& r) { return figure(r.gb_per_s()); });
    // An operator's first axis is no batch of samples.
    add_if_any(grid, "per sample",
               [](const Record& r) { return r.work ? "" : format_ms(1000 / r.samples_per_s()); });
    add_if_any(grid, "samples/s",
               [](const Record& r) { return r.work ? "" : format_count(r.samples_per_s()); });
    grid.push_back(figures("error", format_error));
    add_score(grid, "top-1", [](const Accuracy& a) { return format_percent(a.top1()); });
    add_score(grid, "loss",
              [](const Accuracy& a) { return a.loss ? fmt::format("{:.4f}", *a.loss) : "-"; });
    grid.push_back(marks());
    return grid;
  }

  Grid extras() const {
    Grid grid;
    add_score(grid, "samples", [](const Accuracy& a) { return std::to_string(a.samples); });
    add_score(grid, "wrong",
              [](const Accuracy& a) { return std::to_string(a.samples - a.correct); });
    add_score(grid, "top-5",
              [](const Accuracy& a) { return a.top5 ? format_percent(a.top5) : ""; });
    add_score(grid, "agreement", [](const Accuracy& a) { return format_percent(a.agreement); });
    add_if_any(grid, "on device", [](const Record& r) {
      return r.summary->device_ms ? format_ms(*r.summary->device_ms) : "";
    });
    const auto add_reading = [&](std::string title, auto GpuReadings::* field, const auto& format) {
      add_if_any(grid, std::move(title), [&](const Record& r) {
        const auto& gpu = r.measurement.gpu;
        return gpu && (*gpu).*field ? format(*((*gpu).*field)) : "";
      });
    };
    add_reading("GPU memory", &GpuReadings::memory_mb,
                [](double mb) { return format_bytes(mb * bytes_per_mb); });
    add_reading("clock", &GpuReadings::clock_mhz,
                [](double mhz) { return fmt::format("{:.0f} MHz", mhz); });
    add_reading("power", &GpuReadings::power_w,
                [](double watts) { return format_figure(watts) + " W"; });
    add_reading("energy", &GpuReadings::energy_mj,
                [](double mj) { return format_figure(mj) + " mJ"; });
    add_if_any(grid, "compile", [](const Record& r) {
      return r.compilation ? (r.compilation->cached ? "cached" : format_ms(r.compilation->ms)) : "";
    });
    return grid;
  }

  Grid details() const {
    return {figures("calls/s", [](const Record& r) { return format_count(r.calls_per_s()); }),
            times("mean", [](const Summary& s) { return s.latency.mean; }),
            times("std", [](const Summary& s) { return s.latency.std; }),
            times("p90", [](const Summary& s) { return s.latency.p90; }),
            times("p95", [](const Summary& s) { return s.latency.p95; }),
            times("p99", [](const Summary& s) { return s.latency.p99; }),
            times("load", [](const Summary& s) { return s.load_ms; }),
            times("1st run", [](const Summary& s) { return s.first_run_ms; }),
            times("warm-up", [](const Summary& s) { return s.warmup_ms; }),
            figures("memory", [](const Record& r) {
              return format_bytes(r.summary->peak_memory_mb * bytes_per_mb);
            })};
  }

  // The batch is written as B, so that one line serves a whole sweep.
  static std::vector<std::string> notes_of(const Record& record) {
    std::vector<std::string> notes;
    for (const InputRecord& input : record.inputs) {
      if (notes.size() == max_inputs_shown) {
        notes.push_back(fmt::format("{} more inputs; --json lists them all",
                                    record.inputs.size() - max_inputs_shown));
        break;
      }
      notes.push_back("input " + quote(input.name) + ": " + describe_feed(input, "B"));
    }
    if (record.summary && record.summary->calls_per_s) {
      notes.emplace_back(
          "with several streams, threads are for each, times are per call under that load, and "
          "throughput is counted");
    }
    if (record.effective)
      std::ranges::move(describe_run(*record.effective), std::back_inserter(notes));
    if (const auto& accuracy = record.accuracy) {
      notes.push_back(
          fmt::format("output {} was scored as {}", quote(accuracy->output), accuracy->scores));
    }
    return notes;
  }

  // Each distinct message once, with the rows that it is about, unless that is all of them.
  std::vector<std::string> gather(const Messages& messages_of) const {
    std::vector<std::string> messages;
    std::map<std::string, std::vector<size_t>> rows;
    for (const size_t row : shown_) {
      for (const std::string& message : messages_of(result_.records[row])) {
        if (!rows.contains(message)) messages.push_back(message);
        rows[message].push_back(row);
      }
    }
    for (std::string& message : messages) {
      if (rows[message].size() < shown_.size())
        message.insert(0, format_rows(rows[message]) + ": ");
    }
    return messages;
  }

  const Result& result_;
  std::vector<size_t> shown_;
};

}  // namespace

std::string as_run(const Axis& axis, const Record& record) {
  Case point = record.point;
  if (!record.effective) return axis.text(point);
  const Effective& ran = *record.effective;
  point.threads = ran.threads;
  if (ran.device.ends_with(with_cpu)) point.device = ran.device;
  const bool differs = axis.name == "precision" && ran.precision != name_of(point.precision);
  return axis.text(point) + (differs ? " as " + ran.precision : "");
}

std::string runtime_label(const Record& record, const std::vector<Record>& records) {
  const auto is_other_version = [&](const Record& other) {
    return other.effective && other.point.backend == record.point.backend &&
           other.effective->runtime_version != record.effective->runtime_version;
  };
  if (!record.effective || std::ranges::none_of(records, is_other_version)) return "";
  return record.point.backend + " " + record.effective->runtime_version;
}

ResultView view_of(const Result& result) { return Viewer(result).view(); }

std::string describe_feed(const InputRecord& input, std::string_view batch) {
  auto sizes = split(format_shape(input.shape), "x");
  const auto axis = static_cast<size_t>(input.batch_axis.value_or(-1));
  if (!batch.empty() && axis < sizes.size()) sizes[axis] = batch;
  return fmt::format("{} {}{}, {}", input.type, join(sizes, "x"),
                     input.shape_guessed ? " (guessed)" : "", input.values);
}

}  // namespace infermeter
