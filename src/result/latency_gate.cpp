#include "result/latency_gate.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace infermeter {
namespace {

struct Finding {
  GateOutcome outcome;
  std::string reason{};
};

Finding judge_row(const Record& row, const LatencyLimit& limit) {
  constexpr double doubt = 0.05;
  if (!row.is_whole()) return {GateOutcome::undecided, "it was not measured to the end"};
  const GateOutcome outcome =
      outcome_of(row.load ? row.load->verdict : judge_calls(row.measurement, limit, doubt));
  if (outcome == GateOutcome::passed) return {outcome};
  const std::string calls = plural(row.measurement.calls(), row.load ? "request" : "call");
  if (outcome == GateOutcome::undecided) {
    return {outcome, fmt::format("{} show neither that the limit is met nor that it is missed; "
                                 "raise --time, or lower --latency-percentile",
                                 calls)};
  }
  if (row.load && row.load->max_rate) return {outcome, "no rate that was tried keeps the limit"};
  if (row.load && row.load->utilisation > 1) return {outcome, "the queue keeps growing"};
  return {
      outcome,
      fmt::format("p{:g} is {}, over {}", limit.percentile,
                  format_ms(row.measurement.histogram.quantile_ms(limit.percentile / 100)), calls)};
}

}  // namespace

Gate judge_latencies(const Result& result, const LatencyLimit& limit) {
  const bool is_alone = result.records.size() == 1;
  Gate gate{.limits = {.max_latency = limit},
            .outcome = GateOutcome::passed,
            .reason = fmt::format("p{:g} is within the limit{}", limit.percentile,
                                  is_alone ? "" : " in every row")};
  for (size_t row = 0; row < result.records.size(); ++row) {
    const auto [outcome, reason] = judge_row(result.records[row], limit);
    if (outcome <= gate.outcome) continue;
    gate.outcome = outcome;
    gate.reason = is_alone ? reason : fmt::format("in row {}, {}", row + 1, reason);
  }
  return gate;
}

}  // namespace infermeter
