#include "report/rows.hpp"
#include "report/load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/answer.hpp"
#include "report/labels.hpp"
#include "report/predictions.hpp"
#include "report/wording.hpp"
#include "result/figures.hpp"
#include "result/gate.hpp"
#include "result/ranking.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

constexpr size_t max_inputs_shown = 8;
constexpr size_t most_classes_shown = 10;

std::vector<std::string> describe_run(const Effective& ran) {
  std::vector<std::string> notes = ran.changes;
  const auto counts = map_list(ran.kernels_by_precision, [](const auto& entry) {
    return fmt::format("{} in {}", entry.second, entry.first);
  });
  if (!counts.empty())
    notes.push_back("convolution and matrix kernels that ran: " + join(counts, ", "));
  if (ran.fixed_shapes)
    notes.emplace_back("the runtime was given fixed shapes, where the model leaves sizes open");
  if (!ran.pipeline.empty()) notes.push_back("pipeline: " + ran.pipeline);
  if (ran.caches == "cold") notes.emplace_back("the caches were emptied before each call");
  if (!ran.gpu.empty())
    notes.push_back(
        fmt::format("{}, driver {}; host transfers are {}", ran.gpu, ran.driver, ran.transfers));
  return notes;
}

std::string describe_compilation(const Record& record) {
  if (!record.summary || !record.compilation) return "";
  return record.compilation->cached ? "cached" : format_ms(record.compilation->ms);
}

// Precision and recall, with a line for each class of each row. Of many classes it holds those with
// the least recall, and says so in a first note.
Grid class_table(const Result& result, std::vector<std::string>& notes) {
  std::string note;
  Grid grid = {{"#"}, {"class", true}, {"samples"}, {"precision"}, {"recall"}};
  for (size_t row = 0; row < result.records.size(); ++row) {
    const Record& record = result.records[row];
    if (!record.accuracy || !record.summary) continue;
    std::vector<ClassScore> classes = record.accuracy->classes;
    if (classes.size() > most_classes_shown) {
      std::ranges::stable_sort(classes, {},
                               [](const ClassScore& score) { return score.recall().value_or(2); });
      classes.resize(most_classes_shown);
      note = fmt::format("these are the {} classes with the least recall; --json lists them all",
                         most_classes_shown);
    }
    for (const ClassScore& score : classes) {
      add_line(grid, {std::to_string(row + 1),
                      score.name.empty() ? std::to_string(score.label) : shorten(score.name, 40),
                      std::to_string(score.samples), format_in(Unit::share, score.precision()),
                      format_in(Unit::share, score.recall())});
    }
  }
  if (!note.empty()) notes.insert(notes.begin(), note);
  return grid[0].cells.empty() ? Grid{} : grid;
}

std::string describe_finding(const Comparison& comparison) {
  const Estimate& ratio = comparison.ratio;
  const std::string interval =
      describe_interval(ratio, [](double end) { return fmt::format("{:.3f}", end); });
  return fmt::format("{}: B (row {}) takes {:.3f} times as long as A (row {}); {}, {}",
                     name_of(comparison.verdict()), comparison.b + 1, ratio.value, comparison.a + 1,
                     interval, comparison.paired ? "paired" : "unpaired");
}

std::string describe_finding(const Plateau& plateau, const std::vector<Record>& records) {
  const auto [row, finding, figures] = describe_plateau(plateau, records);
  return fmt::format("{} (row {}), with {}", finding, row + 1, figures);
}

// The gate's outcome and limits, and each comparison's verdict and difference, the worst first.
std::vector<std::string> verdicts_of(const Result& result) {
  std::vector<std::string> verdicts;
  if (result.gate) verdicts.push_back(describe_gate(*result.gate));
  const std::vector<Comparison> sorted = by_severity(result.comparisons);
  for (const Comparison& comparison : sorted) {
    const std::string lead = sorted.size() > 1 ? fmt::format("row {}: ", comparison.b + 1) : "";
    if (!comparison.mismatch.empty()) verdicts.push_back(lead + std::string(unlike_work_caveat));
    verdicts.push_back(describe_finding(comparison));
    verdicts.push_back(lead + describe_difference(comparison.difference));
  }
  return verdicts;
}

// Why a search passed the row over, or why its figures say little.
std::string_view search_mark(const Record& record) {
  std::string_view mark;
  for (const Warning& each : record.warnings) {
    const WarningKind* kind = classify(each.text).kind;
    if (kind == &warning::ruled_out || kind == &warning::over_latency) return "ruled out";
    if (kind == &warning::dropped_early) mark = "rough";
  }
  return mark;
}

// The later marks say more, and replace the earlier.
std::string mark_of(const Result& result, size_t row, Rank rank) {
  const Record& record = result.records[row];
  // A search keeps the unchanged model unless it is shown to be slower, so it may not be the best.
  std::string mark(result.tuning && rank == Rank::best ? "pick" : name_of(rank));
  if (mark.empty() && !record.unchecked.empty() && result.records.size() > 1) mark = "unchecked";
  if (record.has_large_error()) mark = "large error";
  if (result.tuning && rank == Rank::none && !search_mark(record).empty())
    mark = search_mark(record);
  if (record.is_speed_only()) mark = "speed only";
  if (!record.complete) mark = "partial";
  if (record.status != Status::ok) mark = name_of(record.status);
  if (result.tuning && result.tuning->baseline == row)
    mark += mark.empty() ? "unchanged" : ", unchanged";
  if (!real_warnings(record).empty()) mark += mark.empty() ? "!" : " !";
  return mark;
}

class Viewer {
 public:
  explicit Viewer(const Result& result) : result_(result), shown_(started_rows(result)) {
    for (const Record& record : result.records)
      sweeps_batch_ |= record.point.batch != result.records[0].point.batch;
  }

  ResultView view() const {
    ResultView view{.numbers = {"#"},
                    .headline = figures(Figure::headline),
                    .details = figures(Figure::details),
                    .extras = figures(Figure::extras)};
    if (Column compile = column("compile", describe_compilation); !compile.is_blank())
      view.extras.push_back(std::move(compile));
    for (const size_t row : shown_) view.numbers.cells.push_back(std::to_string(row + 1));
    add_labels(view);
    view.answer = result_.comparisons.empty() ? answer_of(result_, Labels(result_.records))
                                              : verdicts_of(result_);
    // Most rows of a search are too rough to say more than it found.
    if (!result_.tuning) {
      for (const Plateau& plateau : find_plateaus(result_.records))
        view.findings.push_back(describe_finding(plateau, result_.records));
    }
    view.notes = notes();
    view.classes = class_table(result_, view.notes);
    view.failures = failures_of(result_, shown_);
    view.warnings = warnings_of(result_, shown_);
    view.routine = take_notes(view.warnings);
    if (result_.has_predictions()) show_predictions(result_, view);
    if (Column verdicts = load_verdicts(result_, shown_); !verdicts.is_blank())
      view.headline.push_back(std::move(verdicts));
    view.headline.push_back(marks_column(result_, shown_));
    return view;
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> all = gather([&](const Record& record) { return notes_of(record); });
    if (result_.has_predictions()) append(all, prediction_notes(result_));
    return all;
  }

 private:
  Column column(std::string title, const auto& cell) const {
    return {std::move(title), false,
            map_list(shown_, [&](size_t row) { return cell(result_.records[row]); })};
  }

  Grid figures(Figure::Place place) const {
    Grid grid;
    for (const Figure& figure : figures_in(place)) {
      Column made =
          column(std::string(figure.title), [&](const Record& r) { return figure.cell(r); });
      if (figure.is_always_shown() || !made.is_blank()) grid.push_back(std::move(made));
    }
    return grid;
  }

  void add_labels(ResultView& view) const {
    std::vector<RowSetting> settings = case_settings(result_.records);
    RowSetting& models = *settings.insert(settings.begin(), {"model"});
    for (const Record& record : result_.records)
      models.values.push_back(with_variant(record.point.model, record));
    std::vector<std::string> shared;
    for (const RowSetting& setting : settings) {
      Column label{setting.name, !setting.is_number};
      for (const size_t row : shown_) label.cells.push_back(setting.values[row]);
      if (std::ranges::adjacent_find(label.cells, std::not_equal_to()) != label.cells.end()) {
        view.labels.push_back(std::move(label));
      } else if (!label.is_blank() && label.cells[0] != setting.unsaid) {
        shared.push_back(label.title + " " + label.cells[0]);
      }
    }
    view.heading = {join(shared, ", "), describe_environment(result_.environment)};
  }

  // The batch is written as B, so that one line serves a whole sweep.
  std::vector<std::string> notes_of(const Record& record) const {
    std::vector<std::string> notes;
    for (const InputRecord& input : record.inputs) {
      if (notes.size() == max_inputs_shown) {
        notes.push_back(fmt::format("{} more inputs; --json lists them all",
                                    record.inputs.size() - max_inputs_shown));
        break;
      }
      notes.push_back("input " + quote(input.name) + ": " + describe_feed(input, "B"));
    }
    const auto batch = sweeps_batch_ ? std::optional(record.point.batch) : std::nullopt;
    for (const OutputRecord& output : record.outputs | std::views::take(max_inputs_shown))
      notes.push_back(describe_output(output, batch));
    if (record.outputs.size() > max_inputs_shown) {
      notes.push_back(fmt::format("{} more outputs; --json lists them all",
                                  record.outputs.size() - max_inputs_shown));
    }
    if (is_quietly_unchecked(record)) notes.push_back("unchecked: " + record.unchecked);
    if (record.summary && record.summary->calls_per_s && record.point.streams > 1) {
      notes.emplace_back(
          "with several streams, threads are for each, times are per call under that load, and "
          "throughput is counted");
    }
    if (record.effective) append(notes, describe_run(*record.effective));
    if (const auto& accuracy = record.accuracy) {
      notes.push_back(
          fmt::format("output {} was scored as {}", quote(accuracy->output), accuracy->scores));
    }
    return notes;
  }

  // Each distinct message once, with the rows that it is about, unless that is all of them.
  std::vector<std::string> gather(
      const std::function<std::vector<std::string>(const Record&)>& messages_of) const {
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
  bool sweeps_batch_ = false;
};

}  // namespace

ResultView view_of(const Result& result) { return Viewer(result).view(); }

std::vector<std::string> notes_on_rows(const Result& result) { return Viewer(result).notes(); }

std::vector<size_t> started_rows(const Result& result) {
  std::vector<size_t> rows;
  for (size_t row = 0; row < result.records.size(); ++row) {
    if (result.records[row].has_started()) rows.push_back(row);
  }
  return rows;
}

Column marks_column(const Result& result, std::span<const size_t> rows) {
  const bool is_ranked = !result.has_predictions() && (result.tuning || !is_search(result));
  const std::vector<Rank> ranks =
      is_ranked ? rank_records(result) : std::vector(result.records.size(), Rank::none);
  return {"", true, map_list(rows, [&](size_t row) { return mark_of(result, row, ranks[row]); })};
}

bool is_quietly_unchecked(const Record& record) {
  return !record.unchecked.empty() &&
         std::ranges::none_of(record.warnings, [&](const Warning& each) {
           return contains(each.text, record.unchecked);
         });
}

bool is_ruled_out(const Record& record) { return search_mark(record) == "ruled out"; }

std::string describe_gate(const Gate& gate) {
  return fmt::format("gate {} ({}): {}", name_of(gate.outcome), describe_limits(gate.limits),
                     gate.reason);
}

std::string describe_sizes(const InputRecord& input, std::string_view batch) {
  auto sizes = split(format_shape(input.shape), "x");
  const auto axis = static_cast<size_t>(input.batch_axis.value_or(-1));
  if (!batch.empty() && axis < sizes.size()) sizes[axis] = batch;
  return join(sizes, "x") + (input.shape_guessed ? " (guessed)" : "");
}

std::string describe_feed(const InputRecord& input, std::string_view batch) {
  return fmt::format("{} {}, {}", input.type, describe_sizes(input, batch), input.values);
}

std::string describe_output(const OutputRecord& output, std::optional<int64_t> batch) {
  auto sizes = split(format_shape(output.shape), "x");
  const auto axis = std::ranges::find(output.shape, batch.value_or(-1));
  if (batch && axis != output.shape.end()) sizes[axis - output.shape.begin()] = "B";
  return fmt::format("output {}: {} {}", quote(output.name), output.type, join(sizes, "x"));
}

std::string describe_processors(const Environment& machine) {
  const std::string count = plural(machine.usable_cpus, "processor");
  return machine.is_rationed() ? fmt::format("{} with a quota of {:g}", count, machine.cpu_quota)
                               : count;
}

std::string describe_environment(const Environment& machine) {
  std::vector<std::string> facts = {machine.cpu, describe_processors(machine)};
  for (const auto& [backend, version] : machine.runtimes)
    facts.push_back(fmt::format("{} {}", backend, version));
  return join(facts, ", ");
}

}  // namespace infermeter
