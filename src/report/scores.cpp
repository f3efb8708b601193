#include "report/scores.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr size_t most_classes_shown = 10;

}  // namespace

std::string format_percent(std::optional<double> share) {
  return share ? fmt::format("{:.2f}%", 100 * *share) : "-";
}

Grid class_table(const Result& result, std::string& note) {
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
      grid[0].cells.push_back(std::to_string(row + 1));
      grid[1].cells.push_back(score.name.empty() ? std::to_string(score.label)
                                                 : shorten(score.name, 40));
      grid[2].cells.push_back(std::to_string(score.samples));
      grid[3].cells.push_back(format_percent(score.precision()));
      grid[4].cells.push_back(format_percent(score.recall()));
    }
  }
  return grid[0].cells.empty() ? Grid{} : grid;
}

}  // namespace infermeter
