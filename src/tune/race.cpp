#include <algorithm>
#include <array>
#include <utility>

#include "base/lists.hpp"
#include "tune/search.hpp"

namespace infermeter {
namespace {

constexpr double racing_share = 0.75;
constexpr size_t most_entrants = 8;
constexpr size_t most_challengers = 3;
// How many times better the leader must be, after each turn, for a row to be dropped on that alone.
constexpr auto margins = std::to_array({1.5, 1.3, 1.2, 1.15, 1.1, 1.1});
constexpr size_t turns_for_an_interval = 3;
// One short look says little about the far tail.
constexpr double rough_percentile = 90;
constexpr double safe_share_of_limit = 0.67;

// Those within the limit on latency by their cost, and then the rest by how late they are.
Rows in_order(const Search& search, Rows rows, const Criteria& criteria) {
  std::erase_if(rows, [&](size_t row) { return !search.is_measured(row); });
  std::ranges::stable_sort(rows, {}, [&](size_t row) {
    return std::pair(criteria.lateness(search.rows[row]), criteria.cost_ms(search.rows[row]));
  });
  return rows;
}

Criteria roughly(Criteria criteria) {
  criteria.percentile = std::min(criteria.percentile, rough_percentile);
  return criteria;
}

class Race {
 public:
  explicit Race(Search& search)
      : search_(search), criteria_(search.criteria), rows_(search.rows), all_(rows_.size()) {
    for (size_t row = 0; row < all_.size(); ++row) all_[row] = row;
  }

  Rows run() {
    if (search_.baseline) search_.judge(*search_.baseline);
    const Rows survivors = run_turns(choose_entrants());
    Rows finalists;
    const auto add = [&](const Rows& rows, size_t most) {
      for (const size_t row : rows) {
        if (most == 0) break;
        if (row != search_.baseline && !admits(row)) continue;
        --most;
        if (!has(finalists, row)) finalists.push_back(row);
      }
    };
    if (search_.baseline) add({*search_.baseline}, 1);
    add(survivors, most_challengers);
    if (criteria_.max_latency_ms) {
      // A longer look may find the tail shorter than it seemed, or longer.
      add(in_order(search_, survivors, roughly(criteria_)), 1);
      Criteria safe = criteria_;
      *safe.max_latency_ms *= safe_share_of_limit;
      add(in_order(search_, all_, safe), 1);
    }
    // With no sound row and no baseline, there is still a nearest one to show.
    if (const Rows rest = in_order(search_, all_, criteria_); finalists.empty() && !rest.empty())
      finalists.push_back(rest.front());
    return finalists;
  }

 private:
  // Whether the row's answers are good enough. Scoring is slow, so it waits until it matters.
  bool admits(size_t row) {
    if (!search_.is_measured(row) || search_.objection(row)) return false;
    // Without one challenger there would be no search.
    const bool is_first = search_.needs_judging(row) && !std::exchange(has_scored_, true);
    return search_.judge(row, is_first ? std::nullopt : std::optional(racing_share)) &&
           search_.is_measured(row) && !search_.objection(row);
  }

  Rows choose_entrants() {
    const Criteria rough = roughly(criteria_);
    Rows entrants;
    for (const size_t row : in_order(search_, all_, rough)) {
      if (entrants.size() == most_entrants) break;
      if (!entrants.empty()) {
        const Record& first = rows_[entrants.front()];
        if (rough.lateness(rows_[row]) > screening_margin * rough.lateness(first)) continue;
        if (rough.cost_ms(rows_[row]) > screening_margin * rough.cost_ms(first)) continue;
      }
      if (admits(row)) entrants.push_back(row);
    }
    return entrants;
  }

  Rows run_turns(Rows rows) {
    for (size_t turn = 0; turn < margins.size() && rows.size() > 1; ++turn) {
      if (turn >= turns_for_an_interval && rows.size() <= most_challengers) break;
      if (!observe(rows, turn == 0)) break;
      rows = in_order(search_, rows, criteria_);
      if (rows.empty() || criteria_.lateness(rows_[rows.front()]) > 1) continue;
      const Record& leader = rows_[rows.front()];
      std::erase_if(rows, [&](size_t row) {
        return criteria_.gain(leader, rows_[row]).value > margins.at(turn) ||
               (turn + 1 >= turns_for_an_interval && criteria_.beats(leader, rows_[row]));
      });
    }
    return rows;
  }

  // The screening's figures chose these rows and were not taken side by side, so they go.
  bool observe(const Rows& rows, bool afresh) {
    const Seconds allowed = search_.left_until(racing_share);
    if (allowed.count() <= 0) return false;
    std::vector<Record> before;
    for (const size_t row : rows) {
      before.push_back(rows_[row]);
      if (afresh) rows_[row].measurement = {};
    }
    if (search_.hooks.observe(rows, allowed)) return true;
    for (size_t i = 0; i < rows.size(); ++i) rows_[rows[i]] = before[i];
    return false;
  }

  Search& search_;
  const Criteria& criteria_;
  std::vector<Record>& rows_;
  Rows all_;
  bool has_scored_ = false;
};

}  // namespace

Rows race(Search& search) { return Race(search).run(); }

}  // namespace infermeter
