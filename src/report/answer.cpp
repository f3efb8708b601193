#include "report/answer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/kernels.hpp"
#include "report/load.hpp"
#include "report/messages.hpp"
#include "report/predictions.hpp"
#include "report/rows.hpp"
#include "report/wording.hpp"
#include "result/figures.hpp"
#include "result/gate.hpp"
#include "result/kernel_totals.hpp"
#include "result/ranking.hpp"

namespace infermeter {
namespace {

using RowList = std::vector<size_t>;

constexpr size_t longest_row_name = 48;
constexpr size_t most_said_one_by_one = 3;

std::string percent(double share) { return format_in(Unit::share, share); }

// Why the row's time is no reason to choose it, or nothing.
std::string flaw_of(const Record& record) {
  if (record.is_speed_only()) return "is speed only, with an unknown accuracy";
  if (const auto fault = record.likeness_fault()) return "is outside its budget (" + *fault + ")";
  if (record.has_large_error())
    return fmt::format("has too large an error ({})", format_in(Unit::error, record.error->rel_l2));
  if (!record.unchecked.empty()) return "has unchecked outputs";
  return can_be_recommended(record) ? "" : "did not run in the precision that was asked for";
}

std::string predicted_time(const Prediction& prediction) {
  return (prediction.is_lower_bound() ? "at least " : "") + format_ms(prediction.ms);
}

class Answer {
 public:
  Answer(const Result& result, const Labels& labels)
      : result_(result), labels_(labels), records_(result.records) {
    for (size_t row = 0; row < records_.size(); ++row) {
      if (records_[row].summary || records_[row].prediction) timed_.push_back(row);
    }
    names_ = labels.tell_apart(timed_);
  }

  std::vector<std::string> sentences() && {
    if (const auto& gate = result_.gate) say("{}", describe_gate(*gate));
    if (is_search(result_)) {
      search();
    } else {
      figures();
      if (timed_.size() > 1 && result_.comparisons.empty()) unchecked_rows();
      gaps();
    }
    return std::move(said_);
  }

 private:
  template <class... Args>
  void say(fmt::format_string<Args...> pattern, Args&&... args) {
    said_.push_back(as_sentence(fmt::format(pattern, std::forward<Args>(args)...)));
  }

  RowList timed_rows_that(const auto& test) const {
    RowList rows = timed_;
    std::erase_if(rows, [&](size_t row) { return !test(records_[row]); });
    return rows;
  }

  // `row 2 (ort, 4 threads)`
  std::string name(size_t row) const {
    std::string number = fmt::format("row {}", row + 1);
    std::string label = replace_all(names_.at(row), ", " + number, "");
    if (label == number) return number;
    // The number tells the row, so its last settings can go before a name is cut.
    while (label.size() > longest_row_name && contains(label, ", ")) label.erase(label.rfind(", "));
    return fmt::format("{} ({})", number, shorten(label, longest_row_name));
  }

  // How a sentence about one row starts, which is with nothing where there is no other.
  std::string in_row(size_t row) const {
    return records_.size() == 1 ? "" : fmt::format("in {}, ", name(row));
  }

  double ms(size_t row) const {
    const Record& record = records_[row];
    return record.prediction ? record.prediction->ms : record.time().value;
  }

  std::string time(size_t row) const { return with_interval(records_[row].time(), format_ms); }

  void search() {
    if (!result_.tuning) return say("the search did not finish, so nothing was chosen");
    // Each sentence starts a line, so that the pick stands out.
    const std::string& finding = result_.tuning->finding;
    size_t start = 0;
    for (size_t at = finding.find(". "); at != std::string::npos; at = finding.find(". ", at + 1)) {
      if (std::isupper(static_cast<unsigned char>(finding[at + 2])) == 0) continue;
      said_.push_back(finding.substr(start, at + 1 - start));
      start = at + 2;
    }
    said_.push_back(finding.substr(start));
  }

  void figures() {
    if (!result_.comparisons.empty()) return comparisons();
    if (was_made_by(result_, "compare"))
      return say("A and B were not compared, as no case has a time for both");
    if (timed_.empty()) {
      return say("there is no time to report, as no case {}",
                 was_made_by(result_, "predict") ? "could be predicted" : "ran");
    }
    if (result_.has_predictions()) return predictions();
    if (const RowList rows = timed_rows_that(is_profiled); !rows.empty()) return profiles(rows);
    accuracy();
    times();
  }

  void unchecked_rows() {
    constexpr size_t most_reasons = 2;
    std::map<std::string, RowList> by_reason;
    for (const size_t row : timed_rows_that(is_quietly_unchecked))
      by_reason[records_[row].unchecked].push_back(row);
    for (const auto& [reason, rows] : by_reason | std::views::take(most_reasons))
      say("the outputs of {} are unchecked, as {}", format_rows(rows, most_said_one_by_one),
          reason);
  }

  void gaps() {
    RowList failed;
    for (size_t row = 0; row < records_.size(); ++row) {
      if (records_[row].status != Status::ok) failed.push_back(row);
    }
    if (!failed.empty() && !timed_.empty())
      say("{} {}", format_rows(failed, most_said_one_by_one),
          result_.has_predictions() ? "could not be predicted" : "did not run");
    if (!result_.complete()) say("the run is not finished, so its figures may change");
  }

  void comparisons() {
    const Comparison& worst = *result_.worst_comparison();
    const auto count = [&](Verdict which) {
      return std::ranges::count(result_.comparisons, which, &Comparison::verdict);
    };
    if (std::ranges::any_of(result_.comparisons, [](auto& each) { return !each.mismatch.empty(); }))
      say("{}", unlike_work_caveat);
    std::string lead;
    if (result_.comparisons.size() > 1) {
      std::vector<std::string> parts;
      for (const auto& [which, words] : {std::pair(Verdict::slower, "B is slower than A"),
                                         {Verdict::faster, "B is faster than A"},
                                         {Verdict::tie, "A and B tie"},
                                         {Verdict::undecided, "it is undecided which is faster"}}) {
        if (count(which) > 0) parts.push_back(fmt::format("{} in {}", words, count(which)));
      }
      say("of {} cases, {}", result_.comparisons.size(), and_list(parts));
      lead = fmt::format("the worst is row {} against row {}, where ", worst.b + 1, worst.a + 1);
    }
    const Verdict verdict = worst.verdict();
    std::string words = fmt::format("B is {} than A", name_of(verdict));
    if (verdict == Verdict::tie) words = "A and B tie";
    if (verdict == Verdict::undecided) words = "it is undecided which is faster";
    const auto ratio = [](double value) { return fmt::format("{:.3f}", value); };
    say("{}{}: B takes {} times as long ({}, {})", lead, words, ratio(worst.ratio.value),
        describe_interval(worst.ratio, ratio), worst.paired ? "paired" : "unpaired");
    // One that is not known could be the largest.
    const Comparison& furthest =
        *std::ranges::max_element(result_.comparisons, {}, [](const Comparison& each) {
          return each.difference.rel_l2.value_or(std::numeric_limits<double>::max());
        });
    say("{}{}", lead.empty() ? "" : fmt::format("at worst, in row {}, ", furthest.b + 1),
        describe_difference(furthest.difference));
  }

  void predictions() {
    const RowList rows = timed_rows_that([](const Record& row) { return row.prediction; });
    const auto of = [&](size_t row) -> const Prediction& { return *records_[row].prediction; };
    const auto [least, most] = std::ranges::minmax(rows, {}, [&](size_t row) { return ms(row); });
    if (const std::string verdicts = describe_verdicts(result_); !verdicts.empty())
      say("{}", verdicts);
    if (rows.size() > 1) {
      say("a call is predicted to take from {} in {} to {} in {}", predicted_time(of(least)),
          name(least), predicted_time(of(most)), name(most));
    } else if (of(least).is_lower_bound()) {
      say("{}a call is predicted to take {}, which is only a lower bound", in_row(least),
          predicted_time(of(least)));
    } else {
      say("{}a call is predicted to take {} (90% interval {} to {})", in_row(least),
          predicted_time(of(least)), format_ms(of(least).interval.low),
          format_ms(of(least).interval.high));
    }
    const RowList bounded = timed_rows_that(
        [](const Record& row) { return row.prediction && row.prediction->is_lower_bound(); });
    if (rows.size() > 1 && !bounded.empty())
      say("there is only a lower bound for {}", format_rows(bounded, most_said_one_by_one));
    checks();
  }

  void checks() {
    const RowList rows = timed_rows_that([](const Record& row) {
      return row.prediction && row.prediction->checked_ms && !row.prediction->is_lower_bound();
    });
    if (rows.empty()) return;
    std::vector<double> errors;
    size_t inside = 0;
    for (const size_t row : rows) {
      const Prediction& prediction = *records_[row].prediction;
      const double measured = prediction.checked_ms->value;
      errors.push_back(100 * std::abs(prediction.error_against(measured)));
      inside += prediction.interval.low <= measured && measured <= prediction.interval.high ? 1 : 0;
    }
    if (rows.size() > 1) {
      say("the predictions are typically {:.1f}% off the times measured here, and the "
          "interval holds the time in {} of {} rows",
          median(errors), inside, rows.size());
    } else {
      say("{}the prediction is {:.1f}% off the {} measured here, which is {} its interval",
          in_row(rows[0]), errors[0], format_ms(records_[rows[0]].prediction->checked_ms->value),
          inside > 0 ? "inside" : "outside");
    }
    const auto is_corrected = [&](size_t row) {
      const Record& record = records_[row];
      return record.summary &&
             record.prediction->checked_ms->value != record.summary->latency.median.value;
    };
    if (std::ranges::any_of(rows, is_corrected))
      say("a measured time is scaled to the speed that this machine had in calibration");
  }

  void profiles(const RowList& rows) {
    if (rows.size() > most_said_one_by_one) {
      std::map<std::string, size_t> leads;
      for (const size_t row : rows) ++leads[totals_by_operator(records_[row].kernels)[0].sum.op];
      const auto& [op, count] =
          *std::ranges::max_element(leads, {}, [](const auto& entry) { return entry.second; });
      say("the operator with the most time is {} in {} of {} rows", quote(op), count, rows.size());
      return range(rows);
    }
    for (const size_t row : rows) {
      const Record& record = records_[row];
      const std::vector<std::string> shares = leading_operators(record);
      if (shares.empty()) {
        say("{}a call takes {}, and the profiler saw no time in any kernel", in_row(row),
            time(row));
      } else if (rows.size() > 1) {
        say("{}the time goes to {}, and a call takes {}", in_row(row), and_list(shares), time(row));
      } else {
        say("{}the time goes to {}", in_row(row), and_list(shares));
        say("a call takes {}, and its {} to {}", time(row),
            plural(std::ssize(record.kernels), "kernel comes", "kernels come"),
            format_ms(total_of(record.kernels).sum.ms));
      }
      caveat(record);
    }
  }

  void accuracy() {
    const RowList rows = timed_rows_that([](const Record& row) { return row.accuracy; });
    if (rows.empty()) return;
    const auto of = [&](size_t row) -> const Accuracy& { return *records_[row].accuracy; };
    const auto [least, most] =
        std::ranges::minmax(rows, {}, [&](size_t row) { return of(row).top1(); });
    const Accuracy& first = of(least);
    const bool has_one_count =
        std::ranges::all_of(rows, [&](size_t row) { return of(row).samples == first.samples; });
    const std::string samples = has_one_count ? " on " + plural(first.samples, "sample") : "";
    if (first.top1() != of(most).top1() || !has_one_count) {
      return say("top-1 accuracy{} runs from {} in {} to {} in {}", samples, percent(first.top1()),
                 name(least), percent(of(most).top1()), name(most));
    }
    say("{}top-1 accuracy{} is {}",
        rows.size() == 1 ? in_row(least)
                         : fmt::format("in {}, ", format_rows(rows, most_said_one_by_one)),
        samples, with_interval(estimate_top1(first), percent));
    if (rows.size() > 1 || first.classes.size() < 2 || first.correct == first.samples) return;
    const ClassScore& worst = *std::ranges::min_element(
        first.classes, {}, [](const ClassScore& score) { return score.recall().value_or(2); });
    say("recall is lowest for {}, with {} of its {} right",
        worst.name.empty() ? fmt::format("class {}", worst.label) : quote(shorten(worst.name, 40)),
        worst.correct, plural(worst.samples, "sample"));
  }

  void highest_rates(const RowList& rows) {
    const auto rate = [&](size_t row) {
      return std::pair(can_be_recommended(records_[row]), records_[row].load->max_rate->low);
    };
    const size_t best = std::ranges::max(rows, {}, rate);
    say("{}{}", in_row(best), describe_highest_rate(records_[best]));
    say("{}", describe_latency(records_[best]));
    caveat(records_[best]);
    RowList near = rows;
    std::erase_if(near, [&](size_t row) {
      return row == best || records_[row].load->max_rate->high <= rate(best).second ||
             !can_be_recommended(records_[row]);
    });
    if (!near.empty()) say("{} may serve as many", format_rows(near, most_said_one_by_one));
  }

  void times() {
    const RowList searched =
        timed_rows_that([](const Record& row) { return row.load && row.load->max_rate; });
    if (!searched.empty()) return highest_rates(searched);
    if (timed_.size() == 1) return one_time(timed_.front());
    std::vector<Rivals> groups = find_rivals(records_);
    const std::vector<Plateau> plateaus = find_plateaus(records_);
    const bool has_rivals = !groups.empty();
    std::erase_if(groups, [](const Rivals& group) { return group.winners.empty(); });
    if (groups.size() == 1) fastest(groups.front());
    if (groups.size() > 1) tally(groups);
    if (plateaus.size() < most_said_one_by_one) {
      for (const Plateau& each : plateaus) throughput(each, plateaus.size() > 1);
    }
    if (groups.size() == 1 && groups.front().rows.size() == timed_.size()) return;
    range(timed_);
    if (has_rivals && groups.empty()) say("no row can be recommended over another; see the marks");
  }

  void one_time(size_t row) {
    const Record& record = records_[row];
    if (record.load) {
      say("{}{}", in_row(row), describe_latency(record));
      return caveat(record);
    }
    const bool takes_many = !record.work && (record.point.batch > 1 || record.point.streams > 1);
    say("{}a call takes {}{}", in_row(row), time(row),
        takes_many ? fmt::format(", at {} samples/s", format_count(record.samples_per_s())) : "");
    caveat(record);
  }

  void caveat(const Record& record) {
    if (timed_.size() == 1 && is_quietly_unchecked(record) && !record.is_speed_only() &&
        !record.has_large_error())
      return say("this row has unchecked outputs, as {}", record.unchecked);
    if (const std::string flaw = flaw_of(record); !flaw.empty()) say("this row {}", flaw);
  }

  void range(const RowList& rows) {
    const auto [least, most] = std::ranges::minmax(rows, {}, [&](size_t row) { return ms(row); });
    const auto end = [&](size_t row) {
      const std::string flaw = flaw_of(records_[row]);
      return fmt::format("{} in {}{}", format_ms(ms(row)), name(row),
                         flaw.empty() ? "" : ", which " + flaw + (row == least ? "," : ""));
    };
    say("a call takes from {} to {}", end(least), end(most));
  }

  void fastest(const Rivals& group) {
    const size_t best = group.winners.front();
    RowList barred = group.rows;
    std::erase_if(barred, [&](size_t row) { return ms(row) >= ms(best); });
    const std::string among = barred.empty() ? "" : " that can be recommended";
    // The other rows do other work, and may well be quicker.
    const std::string scope = group.rows.size() == timed_.size()
                                  ? ""
                                  : fmt::format("of {}, ", format_rows(group.rows, 5));
    if (group.winners.size() > 1) {
      RowList tied = group.winners;
      std::ranges::sort(tied);
      say("{}{} are the fastest{}, and cannot be told apart", scope, format_rows(tied, 5), among);
      say("in {}, a call takes {}", name(best), time(best));
    } else {
      say("{}{} is the {}: a call takes {}", scope, name(best),
          group.runner_up ? "fastest" + among : "only one that can be recommended", time(best));
    }
    if (!records_[best].unchecked.empty() && !is_quietly_unchecked(records_[best]))
      say("its outputs are unchecked");
    if (const auto next = group.runner_up) {
      const auto is_fixed = [&](size_t row) {
        return records_[row].effective && records_[row].effective->fixed_shapes;
      };
      say("the next, {}, takes {:.2f} times as long{}", name(*next), ms(*next) / ms(best),
          is_fixed(best) && !is_fixed(*next) ? ", but was not given fixed shapes" : "");
    }
    if (barred.empty()) return;
    const size_t quickest = std::ranges::min(barred, {}, [&](size_t row) { return ms(row); });
    say("{} takes {}, but {}", name(quickest), format_ms(ms(quickest)),
        flaw_of(records_[quickest]));
  }

  void tally(const std::vector<Rivals>& groups) {
    const Wins wins = count_wins(groups, labels_);
    std::vector<std::string> parts;
    int64_t others = std::ssize(groups) - wins.ties;
    for (const auto& [label, count] : wins.by_setting) {
      if (parts.size() == most_said_one_by_one) break;
      const std::string setting = shorten(label, longest_row_name);
      parts.push_back(fmt::format("{}{} in {}",
                                  contains(label, ",") ? "(" + setting + ")" : setting,
                                  parts.empty() ? " is the fastest" : "", count));
      others -= count;
    }
    if (others > 0) parts.push_back(fmt::format("others in {}", others));
    if (parts.empty()) {
      say("in each of {} workloads, the fastest rows cannot be told apart", groups.size());
    } else {
      say("of {} workloads, {}{}", groups.size(), and_list(parts),
          wins.ties > 0 ? fmt::format("; in {}, the fastest rows cannot be told apart", wins.ties)
                        : "");
    }
    const auto is_unsound = [&](size_t row) { return !can_be_recommended(records_[row]); };
    if (std::ranges::any_of(groups, is_unsound, [](auto& group) { return group.winners[0]; })) {
      say("some of those rows have unchecked outputs");
    } else if (std::ranges::any_of(timed_, is_unsound)) {
      say("that leaves out the rows that cannot be recommended; see their marks");
    }
  }

  void throughput(const Plateau& plateau, bool names_settings) {
    const auto [row, finding, figures] = describe_plateau(plateau, records_);
    const std::string flaw = is_quietly_unchecked(records_[row]) ? "" : flaw_of(records_[row]);
    say("{}, in {}, with {}{}", finding,
        names_settings ? name(row) : fmt::format("row {}", row + 1), figures,
        flaw.empty() ? "" : "; that row " + flaw);
  }

  const Result& result_;
  const Labels& labels_;
  const std::vector<Record>& records_;
  RowList timed_;
  std::map<size_t, std::string> names_;
  std::vector<std::string> said_;
};

}  // namespace

bool was_made_by(const Result& result, std::string_view command) {
  return result.command.starts_with(fmt::format("infermeter {} ", command));
}

bool is_search(const Result& result) { return result.tuning || was_made_by(result, "tune"); }

std::vector<std::string> answer_of(const Result& result, const Labels& labels) {
  return Answer(result, labels).sentences();
}

}  // namespace infermeter
