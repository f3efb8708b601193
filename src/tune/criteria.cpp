#include "tune/criteria.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "result/axes.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

constexpr double least_worthwhile_gain = 1.02;
// As for the percentiles in the table.
constexpr double least_calls_beyond = 5;

double calls_per_s(const Observation& seen) {
  return seen.calls_per_s > 0 ? seen.calls_per_s : 1000 / seen.median_ms;
}

// The rate of `row` over that of `other`, for each turn in which both ran.
std::vector<double> paired_rates(const Measurement& row, const Measurement& other) {
  std::vector<double> ratios;
  for (const Observation& seen : row.observations) {
    const auto twin = std::ranges::find(other.observations, seen.turn, &Observation::turn);
    if (twin != other.observations.end()) ratios.push_back(calls_per_s(seen) / calls_per_s(*twin));
  }
  return ratios;
}

bool changes_model(const Record& row, const Record* baseline) {
  const auto changes = [](const Record* of) {
    return of != nullptr && of->effective ? of->effective->changes : std::vector<std::string>();
  };
  return row.conversion || row.point.gpu_flags.contains("--tf32") ||
         changes(&row) != changes(baseline);
}

}  // namespace

double Criteria::cost_ms(const Record& row) const {
  return goal == Goal::latency ? row.summary->latency.median.value : 1000 / row.samples_per_s();
}

Estimate Criteria::gain(const Record& row, const Record& other) const {
  const bool is_counted =
      goal == Goal::throughput && std::max(row.point.streams, other.point.streams) > 1;
  std::vector<double> ratios = is_counted ? paired_rates(row.measurement, other.measurement)
                                          : paired_ratios(row.measurement, other.measurement);
  if (ratios.empty()) return {cost_ms(other) / cost_ms(row)};
  if (goal == Goal::throughput) {
    for (double& ratio : ratios)
      ratio *= static_cast<double>(row.point.batch) / static_cast<double>(other.point.batch);
  }
  return estimate_typical(ratios);
}

bool Criteria::beats(const Record& row, const Record& other, double caution) const {
  const Estimate ratio = gain(row, other);
  return ratio.interval && ratio.value > least_worthwhile_gain &&
         ratio.value > std::pow(ratio.value / ratio.interval->low, caution);
}

double Criteria::tail_ms(const Record& row) const {
  const Latency& latency = row.summary->latency;
  if (percentile == 100) return latency.max;
  return std::clamp(row.measurement.histogram.quantile_ms(percentile / 100), latency.median.value,
                    latency.max);
}

bool Criteria::shows_tail(const Record& row) const {
  const double beyond = static_cast<double>(row.measurement.calls()) * (100 - percentile);
  return percentile == 100 || beyond >= 100 * least_calls_beyond;
}

double Criteria::lateness(const Record& row) const {
  return max_latency_ms ? std::max(tail_ms(row) / *max_latency_ms, 1.0) : 1;
}

std::optional<std::string> Criteria::objection(const Record& row, const Record* baseline) const {
  if (row.is_speed_only()) return "it is speed only";
  if (auto fault = row.likeness_fault()) return fault;
  if (row.has_large_error()) {
    return fmt::format("its error of {:.1e} is over the limit of {:g}",
                       std::min(row.error->rel_l2, 1e99), row.error_limit);
  }
  if (!row.unchecked.empty() && &row != baseline && changes_model(row, baseline))
    return "its answers are unchecked: " + row.unchecked;
  if (!row.error && &row != baseline &&
      (limits_error || row.conversion || row.point.gpu_flags.contains("--tf32"))) {
    return "its error is unknown";
  }
  if (row.conversion && row.effective && row.effective->precision != name_of(row.point.precision)) {
    return fmt::format("it ran in {}, not in {}", row.effective->precision, row.point.precision);
  }
  if (!max_drop || !row.accuracy) return std::nullopt;
  if (baseline == nullptr || !baseline->accuracy) return "the unchanged model has no accuracy";
  const double drop = baseline->accuracy->top1() - row.accuracy->top1();
  if (drop <= *max_drop + 1e-12) return std::nullopt;
  return fmt::format("its top-1 accuracy is {:.2f} points lower, and --max-drop is {:g}%",
                     100 * drop, 100 * *max_drop);
}

GateOutcome Criteria::judge_tail(const Record& row, double doubt) const {
  if (!max_latency_ms) return GateOutcome::passed;
  return outcome_of(judge_calls(row.measurement, {*max_latency_ms, percentile}, doubt));
}

Warning Criteria::describe_doubt(const Record& row) const {
  if (percentile == 100) return make_warning(warning::latency_unprovable);
  return make_warning(warning::latency_unproven, plural(row.measurement.calls(), "call"),
                      percentile, *max_latency_ms,
                      std::ceil(std::log(0.05) / std::log(percentile / 100)));
}

bool computes_alike(const Case& a, const Case& b) {
  return a.backend == b.backend && a.device == b.device && a.batch == b.batch &&
         a.precision == b.precision &&
         a.gpu_flags.contains("--tf32") == b.gpu_flags.contains("--tf32");
}

std::string describe_case(const Case& point) {
  return fmt::format("{} on {}, {}, {}{}, batch {}{}", point.backend, point.device, point.precision,
                     point.streams > 1 ? fmt::format("{} streams of ", point.streams) : "",
                     plural(point.threads, "thread"), point.batch,
                     point.gpu_flags.empty() ? "" : ", " + format_gpu_flags(point));
}

}  // namespace infermeter
