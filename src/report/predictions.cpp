#include "report/predictions.hpp"

#include <fmt/format.h>

#include <functional>
#include <map>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/wording.hpp"
#include "result/figures.hpp"

namespace infermeter {
namespace {

std::vector<std::string> distinct_cells(const Column& column) {
  std::set<std::string> cells(column.cells.begin(), column.cells.end());
  cells.erase("");
  return {cells.begin(), cells.end()};
}

// Of many, only the devices are named: the profiles' names tell their cores apart.
std::vector<std::string> targets_of(Column targets) {
  constexpr size_t most_in_full = 3;
  if (distinct_cells(targets).size() > most_in_full) {
    for (std::string& target : targets.cells) target = target.substr(0, target.find(", "));
  }
  return distinct_cells(targets);
}

std::string frame_rate(const Record& record) {
  if (!record.prediction) return "";
  return (record.prediction->is_lower_bound() ? "at most " : "") +
         format_in(Unit::per_second, record.prediction->frames_per_s(record.point.batch));
}

// Makes a column from a title and what a prediction has in it.
auto columns_for(const Result& result, std::span<const size_t> rows) {
  return [&result, rows](std::string title,
                         const std::function<std::string(const Prediction&)>& cell) {
    return Column{std::move(title), false, map_list(rows, [&](size_t row) {
                    const auto& prediction = result.records[row].prediction;
                    return prediction ? cell(*prediction) : "";
                  })};
  };
}

}  // namespace

double share_from(const Prediction& prediction, const std::string& source) {
  const auto found = prediction.shares.find(source);
  return found == prediction.shares.end() ? 0 : found->second;
}

Grid prediction_columns(const Result& result, std::span<const size_t> rows) {
  const auto column = columns_for(result, rows);
  Grid grid = {column("predicted",
                      [](const Prediction& p) {
                        return (p.is_lower_bound() ? "at least " : "") + format_ms(p.ms);
                      }),
               column("90% interval", [](const Prediction& p) {
                 return p.is_lower_bound()
                            ? "lower bound"
                            : format_ms(p.interval.low) + " to " + format_ms(p.interval.high);
               })};
  grid.push_back(column("outside", [](const Prediction& p) {
    return fmt::format("{:.0f}%", 100 * p.outside_share);
  }));
  Column verdicts = column("verdict", [](const Prediction& p) {
    return p.verdict() ? std::string(name_of(*p.verdict())) : "";
  });
  if (!verdicts.is_blank()) {
    grid.push_back({"frames/s", false,
                    map_list(rows, [&](size_t row) { return frame_rate(result.records[row]); })});
    verdicts.is_text = true;
    grid.push_back(std::move(verdicts));
  }
  Column checked = column("measured", [](const Prediction& p) {
    return p.checked_ms ? format_ms(p.checked_ms->value) : "";
  });
  if (!checked.is_blank()) {
    grid.push_back(std::move(checked));
    grid.push_back(column("95%", [](const Prediction& p) {
      return p.checked_ms && p.checked_ms->interval
                 ? fmt::format("±{:.1f}%", 100 * p.checked_ms->relative_width())
                 : "";
    }));
    grid.push_back(column("error", [](const Prediction& p) {
      return p.checked_ms ? fmt::format("{:+.1f}%", 100 * p.error_against(p.checked_ms->value))
                          : "";
    }));
  }
  return grid;
}

std::string describe_targets(const Result& result, std::span<const size_t> rows) {
  constexpr size_t most_named = 8;
  const auto targets = targets_of(columns_for(result, rows)("", &Prediction::target));
  if (targets.size() <= most_named) return "predicted for " + join(targets, "; ");
  return fmt::format("predicted for {} devices; `profiles show PROFILE` describes each",
                     targets.size());
}

std::string describe_verdicts(const Result& result) {
  std::map<double, std::map<LimitVerdict, int64_t>> counts;
  for (const Record& record : result.records) {
    if (record.prediction && record.prediction->max_latency_ms)
      ++counts[*record.prediction->max_latency_ms][*record.prediction->verdict()];
  }
  std::vector<std::string> limits;
  for (const auto& [ms, by_verdict] : counts) {
    const auto parts = map_list(by_verdict, [&](const auto& entry) {
      const std::string rows =
          result.records.size() > 1 ? " in " + plural(entry.second, "row") : "";
      return std::string(name_of(entry.first)) + rows;
    });
    limits.push_back(fmt::format("the limit of {} is {}", format_ms(ms), and_list(parts)));
  }
  return join(limits, "; ");
}

void show_predictions(const Result& result, ResultView& view) {
  const std::vector<size_t> rows = started_rows(result);
  const auto column = columns_for(result, rows);
  view.headline = prediction_columns(result, rows);
  view.details.clear();
  for (const std::string source : kernel_sources) {
    view.details.push_back(column(
        source == "measured" ? "from rows" : source,
        [&](const Prediction& p) { return fmt::format("{:.0f}%", 100 * share_from(p, source)); }));
  }
  view.extras.clear();
  view.findings.clear();

  Column profiles = column("profile", &Prediction::profile);
  profiles.is_text = true;
  if (distinct_cells(profiles).size() > 1) view.labels.insert(view.labels.begin(), profiles);
  view.heading.back() = describe_targets(result, rows);
}

std::vector<std::string> prediction_notes(const Result& result) {
  const std::vector<size_t> rows = started_rows(result);
  std::vector<std::string> notes =
      distinct_cells(columns_for(result, rows)("", &Prediction::basis));
  notes.emplace_back(
      "outside is the share of the time in kernels unlike those fitted on; it widens the interval");
  return notes;
}

std::string write_predicted_kernels(const Result& result) {
  constexpr size_t op_width = 22;
  constexpr size_t nodes_width = 44;
  std::string text;
  for (size_t row = 0; row < result.records.size(); ++row) {
    if (!result.records[row].prediction) continue;
    Grid grid = {{"operator", true}, {"time"}, {"source", true}, {"nodes", true}};
    for (const KernelRow& kernel : result.records[row].kernels) {
      add_line(grid, {shorten(printable(kernel.op), op_width), format_ms(kernel.ms), kernel.source,
                      shorten(printable(join(kernel.nodes, ", ")), nodes_width)});
    }
    text += fmt::format("\nkernels of row {}\n{}\n", row + 1, join(grid_lines(grid), "\n"));
  }
  return text;
}

}  // namespace infermeter
