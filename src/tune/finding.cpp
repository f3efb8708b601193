#include <fmt/format.h>

#include "base/text.hpp"
#include "tune/search.hpp"

namespace infermeter {
namespace {

std::string name_row(const Result& result, size_t row) {
  return fmt::format("row {} ({})", row + 1, describe_case(result.records[row].point));
}

std::string figures_of(const Record& row, const Criteria& criteria) {
  std::vector<std::string> figures = {format_ms(row.summary->latency.median.value) + " per call"};
  if (criteria.goal == Goal::throughput) {
    figures.insert(figures.begin(), format_count(row.samples_per_s()) + " samples/s");
  }
  if (criteria.max_latency_ms) {
    figures.push_back(
        fmt::format("p{:g} {}", criteria.percentile, format_ms(criteria.tail_ms(row))));
  }
  if (row.conversion && row.error)
    figures.push_back(fmt::format("error {:.1e}", row.error->rel_l2));
  if (row.accuracy) figures.push_back(fmt::format("top-1 {:.2f}%", 100 * row.accuracy->top1()));
  return join(figures, ", ");
}

// Empty for a row within the limits.
std::string misses_of(const Result& result, size_t row, const Criteria& criteria) {
  const Record& record = result.records[row];
  const auto& baseline = result.tuning->baseline;
  std::vector<std::string> misses;
  if (auto objection = criteria.objection(record, baseline ? &result.records[*baseline] : nullptr))
    misses.push_back(std::move(*objection));
  const GateOutcome tail = criteria.judge_tail(record);
  if (tail == GateOutcome::undecided) misses.push_back(criteria.describe_doubt(record).text);
  if (tail == GateOutcome::failed) {
    misses.push_back(fmt::format("its p{:g} of {} is over --max-latency {:g}ms",
                                 criteria.percentile, format_ms(criteria.tail_ms(record)),
                                 *criteria.max_latency_ms));
  }
  return join(misses, ", and ");
}

std::string against_baseline(const Result& result, const Criteria& criteria) {
  const Tuning& tuning = *result.tuning;
  if (!tuning.baseline) return " The unchanged model did not run.";
  const auto& [gain, interval] = *tuning.gain;
  const std::string misses = misses_of(result, *tuning.baseline, criteria);
  return fmt::format(
      " Timed afresh, it is {:.2f} times as fast{} as the unchanged model in {}{}.", gain,
      interval ? fmt::format(" (95% interval {:.2f} to {:.2f})", interval->low, interval->high)
               : "",
      name_row(result, *tuning.baseline), misses.empty() ? "" : ", which is ruled out: " + misses);
}

}  // namespace

std::string word_finding(const Result& result, const Criteria& criteria) {
  const Tuning& tuning = *result.tuning;
  if (!tuning.pick) return "No case ran to the end, so there is nothing to recommend.";
  const std::string pick = fmt::format("{}: {}.", name_row(result, *tuning.pick),
                                       figures_of(result.records[*tuning.pick], criteria));
  if (tuning.undecided) {
    return fmt::format(
        "The limit on latency is undecided. The nearest is {} It is not the pick, as {}.", pick,
        criteria.describe_doubt(result.records[*tuning.pick]).text);
  }
  if (!tuning.met) {
    return fmt::format("Nothing meets the limits. The nearest is {} It is ruled out, as {}.", pick,
                       misses_of(result, *tuning.pick, criteria));
  }
  std::string finding = tuning.pick == tuning.baseline
                            ? "Nothing beats the unchanged model, so keep " + pick
                            : "Use " + pick + against_baseline(result, criteria);
  std::vector<std::string> ties;
  ties.reserve(tuning.ties.size());
  for (const size_t row : tuning.ties) ties.push_back(std::to_string(row + 1));
  if (ties.empty()) return finding;
  return fmt::format("{} It ties with row{} {}.", finding, ties.size() > 1 ? "s" : "",
                     join(ties, ", "));
}

}  // namespace infermeter
