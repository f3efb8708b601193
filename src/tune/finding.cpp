#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "tune/search.hpp"

namespace infermeter {
namespace {

// Each part but the first is empty, or starts with a space.
class Finding {
 public:
  Finding(const Search& search, const Tuning& tuning, const Rows& shown)
      : search_(search),
        criteria_(search.criteria),
        rows_(search.rows),
        tuning_(tuning),
        shown_(shown) {
    for (const size_t row : shown) {
      if (search.is_measured(row)) timed_.push_back(row);
    }
  }

  std::string text() const {
    if (!tuning_.pick) return "No case ran to the end, so there is nothing to recommend.";
    const size_t row = *tuning_.pick;
    const std::string pick = fmt::format("{}: {}.", name_row(row), figures_of(row));
    if (tuning_.undecided) {
      return fmt::format(
          "The limit on latency is undecided. The nearest is {} It is not the pick, as {}.{}", pick,
          criteria_.describe_doubt(rows_[row]).text, left_out());
    }
    if (!tuning_.met) {
      const bool saw_all = search_.untimed == 0 && search_.unjudged.empty();
      return fmt::format("Nothing {} the limits. The nearest is {} It is ruled out, as {}.{}{}",
                         saw_all ? "meets" : "was shown to meet", pick, misses_of(row),
                         passed_over(), left_out());
    }
    return (row == tuning_.baseline ? why_unchanged() + ", so keep " + pick
                                    : "Use " + pick + against_baseline()) +
           about_rows(" It ties with", tuning_.ties) +
           about_rows(" The times are too uncertain to tell it from", search_.unsettled) +
           passed_over() + left_out();
  }

 private:
  ptrdiff_t number_of(size_t row) const {
    return std::ranges::find(shown_, row) - shown_.begin() + 1;
  }

  std::string name_row(size_t row) const {
    return fmt::format("row {} ({})", number_of(row), describe_case(rows_[row].point));
  }

  std::string about_rows(std::string_view words, const Rows& rows) const {
    if (rows.empty()) return "";
    auto numbers = map_list(rows, [&](size_t row) { return number_of(row); });
    std::ranges::sort(numbers);
    return fmt::format("{} row{} {}.", words, rows.size() > 1 ? "s" : "", fmt::join(numbers, ", "));
  }

  std::string figures_of(size_t row) const {
    const Record& record = rows_[row];
    std::vector<std::string> figures;
    if (criteria_.goal == Goal::throughput)
      figures.push_back(format_count(record.samples_per_s()) + " samples/s");
    figures.push_back(format_ms(record.time().value) + " per call");
    if (criteria_.max_latency_ms && criteria_.shows_tail(record)) {
      figures.push_back(
          fmt::format("p{:g} {}", criteria_.percentile, format_ms(criteria_.tail_ms(record))));
    }
    if (record.conversion && record.error)
      figures.push_back(fmt::format("error {:.1e}", record.error->rel_l2));
    for (const LikenessMeasure& measure : likeness_measures()) {
      if (!record.error || !(record.likeness_limits.*measure.member)) continue;
      Likeness limited;
      limited.*measure.member = record.error->likeness.*measure.member;
      if (!limited.empty()) figures.push_back(describe(limited));
    }
    if (record.accuracy) {
      figures.push_back(
          fmt::format("top-1 {:.2f}% on {} of {}", 100 * record.accuracy->top1(),
                      plural(record.accuracy->samples, "sample"),
                      criteria_.scores_calibration ? "--calibration-data" : "--data"));
    }
    if (const Agreement agreement = entry_or(search_.agreements, row, {}); agreement.choices > 0) {
      figures.push_back(fmt::format("{} of {} kept on {}", agreement.kept,
                                    plural(agreement.choices, "top choice"), agreement.samples));
    }
    return join(figures, ", ");
  }

  // Empty for a row within the limits. Only the final says enough of a row's tail.
  std::string misses_of(size_t row) const {
    std::vector<std::string> misses;
    if (auto objection = search_.objection(row)) misses.push_back(std::move(*objection));
    if (search_.unjudged.contains(row))
      misses.emplace_back("there was no time to judge its answers");
    const GateOutcome tail =
        has(search_.finalists, row) ? criteria_.judge_tail(rows_[row]) : GateOutcome::passed;
    if (tail == GateOutcome::undecided) misses.push_back(criteria_.describe_doubt(rows_[row]).text);
    if (tail == GateOutcome::failed) {
      misses.push_back(fmt::format("its p{:g} is over --max-latency {:g}ms", criteria_.percentile,
                                   *criteria_.max_latency_ms));
    }
    return join(misses, ", and ");
  }

  std::string why_unchanged() const {
    if (timed_.size() == 1) return "No other case was timed against the unchanged model";
    if (search_.untimed > 0 || !search_.unsettled.empty() || !passed_over().empty())
      return "No case was shown to beat the unchanged model within the limits";
    return fmt::format("Nothing beats the unchanged model among the {} cases that were timed",
                       timed_.size());
  }

  std::string against_baseline() const {
    if (!tuning_.baseline) return " The unchanged model did not run.";
    const auto& [gain, interval] = *tuning_.gain;
    const std::string misses = misses_of(*tuning_.baseline);
    return fmt::format(
        " Timed afresh, it is {:.2f} times as fast{} as the unchanged model in {}{}.", gain,
        interval ? fmt::format(" (95% interval {:.2f} to {:.2f})", interval->low, interval->high)
                 : "",
        name_row(*tuning_.baseline), misses.empty() ? "" : ", which is ruled out: " + misses);
  }

  // The table shows a better time than the pick's there, so say why it lost.
  std::string passed_over() const {
    size_t best = *tuning_.pick;
    for (const size_t row : timed_) {
      if (row != tuning_.baseline && !misses_of(row).empty() &&
          criteria_.cost_ms(rows_[row]) < criteria_.cost_ms(rows_[best]))
        best = row;
    }
    if (best == tuning_.pick) return "";
    return fmt::format(" The better time of {} does not count, as {}.", name_row(best),
                       misses_of(best));
  }

  std::string left_out() const {
    if (search_.untimed == 0) return "";
    return fmt::format(" There was no time for {}; raise --time.",
                       plural(search_.untimed, "more case"));
  }

  const Search& search_;
  const Criteria& criteria_;
  const std::vector<Record>& rows_;
  const Tuning& tuning_;
  const Rows& shown_;
  Rows timed_;
};

}  // namespace

std::string word_finding(const Search& search, const Tuning& tuning, const Rows& shown) {
  return Finding(search, tuning, shown).text();
}

}  // namespace infermeter
