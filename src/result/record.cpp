#include "result/record.hpp"

#include <algorithm>
#include <array>

#include "base/lists.hpp"

namespace infermeter {
namespace {

constexpr auto status_names =
    std::to_array<std::string_view>({"ok", "unsupported", "failed", "crashed", "timeout"});
constexpr auto verdict_names =
    std::to_array<std::string_view>({"faster", "slower", "tie", "undecided"});
constexpr auto outcome_names = std::to_array<std::string_view>({"passed", "undecided", "failed"});
constexpr double widest_tie = 0.05;

template <class Enum>
std::optional<Enum> find_name(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

// A GPU's operator can take less than its launch does.
double computed_calls_per_s(const Record& record) {
  const auto& device_ms = record.summary->device_ms;
  return device_ms && !record.summary->calls_per_s ? 1000 / *device_ms : record.calls_per_s();
}

}  // namespace

std::string_view name_of(Status status) { return status_names.at(static_cast<size_t>(status)); }
std::string_view name_of(Verdict verdict) { return verdict_names.at(static_cast<size_t>(verdict)); }

std::string_view name_of(GateOutcome outcome) {
  return outcome_names.at(static_cast<size_t>(outcome));
}

GateOutcome outcome_of(LimitVerdict verdict) {
  if (verdict == LimitVerdict::undecided) return GateOutcome::undecided;
  return verdict == LimitVerdict::met ? GateOutcome::passed : GateOutcome::failed;
}

std::optional<GateOutcome> parse_gate_outcome(std::string_view name) {
  return find_name<GateOutcome>(outcome_names, name);
}

std::optional<Status> parse_status(std::string_view name) {
  return find_name<Status>(status_names, name);
}

bool Digests::has_runtime_of(const Digests& other) const {
  return std::ranges::all_of(runtime, [&](const auto& library) {
    return entry_or(other.runtime, library.first, library.second) == library.second;
  });
}

void Record::fail(Status how, std::string why) {
  status = how;
  reason = std::move(why);
  complete = true;
  measurement = {};
  summary.reset();
  load.reset();
  unchecked.clear();
  accuracy.reset();
}

double Record::calls_per_s() const {
  if (load) return load->achieved_rate;
  return summary->calls_per_s ? summary->calls_per_s->value : 1000 / time().value;
}

double Record::samples_per_s() const {
  return calls_per_s() * static_cast<double>(effective ? effective->batch : point.batch);
}

Estimate Record::throughput() const {
  const Estimate ms = summary ? time() : Estimate{prediction->ms, prediction->interval};
  const double rate =
      summary ? samples_per_s() : 1000 * static_cast<double>(point.batch) / ms.value;
  if (load) return {rate};
  if (summary && summary->calls_per_s) {
    const auto& [calls, interval] = *summary->calls_per_s;
    if (!interval) return {rate};
    return {rate, Interval{interval->low * (rate / calls), interval->high * (rate / calls)}};
  }
  if (!ms.interval) return {rate};
  return {rate, Interval{rate * ms.value / ms.interval->high, rate * ms.value / ms.interval->low}};
}

std::optional<double> Record::gflop_per_s() const {
  if (!summary || !work || !work->flops) return std::nullopt;
  return *work->flops * computed_calls_per_s(*this) / 1e9;
}

std::optional<double> Record::gb_per_s() const {
  if (!summary || !work || work->bytes == 0) return std::nullopt;
  return work->bytes * computed_calls_per_s(*this) / 1e9;
}

bool Record::has_large_error() const {
  return error && (!(error->rel_l2 <= error_limit) || likeness_fault());
}

std::optional<std::string> Record::likeness_fault() const {
  if (!error) return std::nullopt;
  if (auto shortfall = find_shortfall(error->likeness, likeness_limits)) return shortfall;
  // A row that changes nothing need not show that it keeps a limit.
  return error->rel_l2 <= rounding_error ? std::nullopt
                                         : find_unchecked_limit(error->likeness, likeness_limits);
}

bool Environment::has_quota_of(const Environment& other) const {
  return cpu_quota < 0 || other.cpu_quota < 0 || cpu_quota == other.cpu_quota ||
         (!is_rationed() && !other.is_rationed());
}

Verdict Comparison::verdict() const {
  if (!ratio.interval) return Verdict::undecided;
  const auto [low, high] = *ratio.interval;
  if (low > 1) return Verdict::slower;
  if (high < 1) return Verdict::faster;
  const double most = 1 + std::min(widest_tie, max_slowdown.value_or(widest_tie));
  return low >= 1 - widest_tie && high <= most ? Verdict::tie : Verdict::undecided;
}

std::tuple<std::optional<GateOutcome>, bool, bool, double> Comparison::severity() const {
  return {gate, verdict() == Verdict::slower, verdict() == Verdict::undecided, ratio.value};
}

std::vector<Comparison> by_severity(std::vector<Comparison> comparisons) {
  std::ranges::stable_sort(comparisons, std::greater(), &Comparison::severity);
  return comparisons;
}

bool Result::complete() const {
  return !lacks_rows && std::ranges::all_of(records, &Record::complete);
}

bool Result::has_predictions() const {
  return std::ranges::any_of(records, [](const Record& row) { return row.prediction.has_value(); });
}

const Comparison* Result::worst_comparison() const {
  const auto worst = std::ranges::max_element(comparisons, {}, &Comparison::severity);
  return worst == comparisons.end() ? nullptr : &*worst;
}

}  // namespace infermeter
