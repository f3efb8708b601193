#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "result/warning_kinds.hpp"
#include "tune/search.hpp"

namespace infermeter {
namespace {

constexpr double screening_share = 0.6;
// A conversion that never ends must leave some time for the cases after it.
constexpr double converting_share = 0.75;
// So must a compilation, which is likelier to be slow.
constexpr double compiling_share = 0.5;
// More than any setting gains over one that was tried on the same device.
constexpr double out_of_reach = 5;
constexpr double batch_gain = 0.97;
constexpr double near_the_lead = 1.3;

class Screening {
 public:
  explicit Screening(Search& search) : search_(search), rows_(search.rows) {}

  void run() {
    for (size_t row = 0; row < rows_.size(); ++row) {
      const std::string why = try_row(row);
      if (!why.empty()) ++skipped_[why];
      if (contains(why, "raise --time")) ++search_.untimed;
    }
    for (const auto& [why, count] : skipped_) {
      search_.warnings.add(warning::cases_skipped, plural(count, "case"), why);
    }
  }

 private:
  // Returns why it was skipped, if it was.
  std::string try_row(size_t row) {
    const Precision precision = rows_[row].point.precision;
    const bool is_converted = precision != rows_.front().point.precision;
    std::string too_slow =
        fmt::format("in {}, as converting to it took too long; raise --time{}", precision,
                    precision == Precision::int8 ? ", or lower --calibration-samples" : "");
    if (slow_precisions_.contains(precision)) return too_slow;
    const Case& point = rows_[row].point;
    const bool is_compiled = search_.compiled.contains(row);
    std::string slow_compiler = fmt::format("of {} on {}, as compiling took too long; raise --time",
                                            point.backend, point.device);
    if (skipped_.contains(slow_compiler)) return slow_compiler;
    if (is_device_out_of_reach(point))
      return fmt::format("on {}, which is far behind another device", point.device);
    if (is_setting_behind(point))
      return "at larger batches, in GPU settings that had fallen behind";
    if (std::string why = why_not_climb(row); !why.empty()) return why;

    // There is no answer until one case has run, so that one may take as long as it must.
    std::optional<Seconds> allowed;
    if (has_run_) {
      const auto later_compiled =
          std::distance(search_.compiled.upper_bound(row), search_.compiled.end());
      const bool could_starve =
          is_compiled && std::cmp_less(later_compiled, rows_.size() - row - 1);
      allowed = search_.left_until(screening_share) *
                (could_starve ? compiling_share : (is_converted ? converting_share : 1));
    }
    if (allowed && allowed->count() <= 0) return out_of_time;
    if (!search_.hooks.observe({row}, allowed)) {
      search_.hooks.set_aside(row);
      if (!is_converted || rows_[row].conversion)
        return is_compiled && !rows_[row].compilation ? slow_compiler : out_of_time;
      slow_precisions_.insert(precision);
      return too_slow;
    }
    if (search_.is_measured(row)) {
      judge(row, is_converted);
    } else if (rows_[row].status == Status::ok) {
      return fmt::format("in {}, as the conversion changed nothing that would gain", precision);
    }
    return "";
  }

  void judge(size_t row, bool is_converted) {
    has_run_ = true;
    if (!search_.baseline && !is_converted) search_.baseline = row;
    const double cost = search_.criteria.cost_ms(rows_[row]);
    const bool is_sound = !search_.objection(row);
    if (is_sound && search_.criteria.lateness(rows_[row]) == 1) best_ = std::min(best_, cost);
    if (row != search_.baseline && (!is_sound || cost > screening_margin * best_)) {
      search_.hooks.set_aside(row);
    }
  }

  // The least cost among the sound rows that have run and pass the test.
  template <class Test>
  double least_cost(const Test& test) const {
    double least = INFINITY;
    for (size_t row = 0; row < rows_.size(); ++row) {
      if (search_.is_measured(row) && test(rows_[row].point) && !search_.objection(row))
        least = std::min(least, search_.criteria.cost_ms(rows_[row]));
    }
    return least;
  }

  bool is_device_out_of_reach(const Case& point) const {
    // A batch can multiply a GPU's throughput many times.
    if (is_accelerator(point.device) && search_.criteria.goal == Goal::throughput) return false;
    const double own = least_cost([&](const Case& other) { return other.device == point.device; });
    return std::isfinite(own) && own > out_of_reach * best_;
  }

  // Each process on a GPU takes a second to start, so only the leading settings climb the batches.
  bool is_setting_behind(const Case& point) const {
    if (!is_accelerator(point.device)) return false;
    const auto is_rival = [&](const Case& other) {
      return other.backend == point.backend && other.device == point.device;
    };
    Case twin = point;
    twin.batch = 0;
    for (const Record& other : rows_) {
      if (other.summary && is_rival(other.point) && other.point.batch < point.batch)
        twin.batch = std::max(twin.batch, other.point.batch);
    }
    return least_cost([&](const Case& other) { return other == twin; }) >
           near_the_lead * least_cost([&](const Case& other) {
             return is_rival(other) && other.batch == twin.batch;
           });
  }

  // Judges a batch by the smaller ones of the same settings.
  std::string why_not_climb(size_t row) const {
    const Case& point = rows_[row].point;
    if (point.batch == rows_.front().point.batch) return "";
    const std::optional<double> limit = search_.criteria.max_latency_ms;
    std::map<int64_t, const Record*> smaller;
    for (const Record& other : rows_) {
      Case twin = other.point;
      twin.batch = point.batch;
      const bool was_tried = other.summary || other.status != Status::ok;
      if (twin == point && other.point.batch < point.batch && was_tried)
        smaller[other.point.batch] = &other;
    }
    double best = INFINITY;
    int without_gain = 0;
    for (const auto& [batch, other] : smaller) {
      if (limit && other->summary && other->summary->latency.min > *limit) {
        return "at larger batches than one that was already over --max-latency";
      }
      const double cost = other->summary ? search_.criteria.cost_ms(*other) : INFINITY;
      without_gain = cost < batch_gain * best ? 0 : without_gain + 1;
      best = std::min(best, cost);
    }
    const int patience = best < near_the_lead * best_ ? 3 : 2;
    return without_gain < patience ? "" : "at larger batches, as throughput had stopped rising";
  }

  static constexpr const char* out_of_time = "for want of time; raise --time, or narrow the axes";

  Search& search_;
  std::vector<Record>& rows_;
  bool has_run_ = false;
  double best_ = INFINITY;  // the least cost within the limits
  std::set<Precision> slow_precisions_;
  std::map<std::string, int64_t> skipped_;
};

}  // namespace

void screen(Search& search) { Screening(search).run(); }

}  // namespace infermeter
