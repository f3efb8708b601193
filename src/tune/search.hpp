#pragma once

// The three stages of a search, as docs/tune.md describes them. They run nothing themselves.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "result/warning.hpp"
#include "tune/criteria.hpp"

namespace infermeter {

using Rows = std::vector<size_t>;

/// How many of the original's top choices a row keeps, in the output that keeps the fewest.
struct Agreement {
  int64_t choices = 0;  ///< 0 when no output holds any
  int64_t kept = 0;
  std::string output{};
  std::string samples{};  ///< where they came from, such as `--calibration-data`

  double share() const {
    return choices == 0 ? 1 : static_cast<double>(kept) / static_cast<double>(choices);
  }
};

/// What a search asks of its caller. A step that fails for a row fails that row. One that takes
/// longer than it is `allowed` is given up, and returns false.
struct SearchHooks {
  /// Adds one observation to each row, side by side. A row whose conversion changes nothing gets
  /// none.
  std::function<bool(const Rows& rows, std::optional<Seconds> allowed)> observe;
  /// Gives the row its accuracy, if there is data for that.
  std::function<bool(size_t row, std::optional<Seconds> allowed)> score;
  /// The row is unlikely to run again.
  std::function<void(size_t row)> set_aside;
  std::function<Seconds()> spent;
  /// Nothing when it is given up.
  std::function<std::optional<Agreement>(size_t row, std::optional<Seconds> allowed)> compare{};
};

struct Search {
  std::vector<Record>& rows;  ///< in the order of a Space
  Criteria criteria;
  SearchHooks hooks;
  Seconds budget;
  int64_t least_calls = 0;      ///< for each finalist, while time lasts
  std::set<size_t> compiled{};  ///< the rows that a compiler must make first

  std::optional<size_t> baseline{};  ///< the first unconverted row that ran
  Warnings warnings{};
  std::map<size_t, Agreement> agreements{};
  std::set<size_t> unjudged{};  ///< the rows whose answers there was no time to judge
  int64_t untimed = 0;          ///< how many cases there was no time for
  Rows finalists{};
  Rows unsettled{};  ///< those that the final neither put behind the pick nor showed to tie with it

  bool is_measured(size_t row) const { return rows[row].summary.has_value(); }
  /// Why the row's answers rule it out, as far as they are known.
  std::optional<std::string> objection(size_t row) const;
  /// Whether `judge` would have to run the row.
  bool needs_judging(size_t row) const;
  /// Takes the accuracy and the agreement that the limits ask of the row. False if that is not done
  /// when `share` of the budget is spent.
  bool judge(size_t row, std::optional<double> share = std::nullopt);
  /// What is left until that share of the budget is spent.
  Seconds left_until(double share) const { return share * budget - hooks.spent(); }
};

/// Rows that were timed once, at different moments, can be this far apart by chance.
inline constexpr double screening_margin = 1.6;

/// Gives one process to each row that may win.
void screen(Search& search);
/// Times the promising rows side by side, dropping losers. Returns the finalists: the baseline,
/// and then its challengers, best first.
Rows race(Search& search);
/// Times the finalists afresh, and chooses. It leaves the finding empty.
Tuning hold_final(Search& search, Rows finalists);

/// What a search comes to, in words. Rows are numbered from 1, by their places in `shown`.
std::string word_finding(const Search& search, const Tuning& tuning, const Rows& shown);

}  // namespace infermeter
