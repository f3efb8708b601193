#include "report/findings.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "result/gate.hpp"
#include "result/ranking.hpp"

namespace infermeter {
namespace {

std::string describe_finding(const Comparison& comparison) {
  const Estimate& ratio = comparison.ratio;
  const std::string interval =
      ratio.interval
          ? fmt::format("95% interval {:.3f} to {:.3f}", ratio.interval->low, ratio.interval->high)
          : "no interval";
  return fmt::format("{}: B (row {}) takes {:.3f} times as long as A (row {}); {}, {}",
                     name_of(comparison.verdict()), comparison.b + 1, ratio.value, comparison.a + 1,
                     interval, comparison.paired ? "paired" : "unpaired");
}

std::string describe_finding(const Plateau& plateau, const std::vector<Record>& records) {
  const Record& knee = records[plateau.knee];
  const Record& peak = records[plateau.peak];
  if (!plateau.reached) {
    return fmt::format("throughput is still rising at batch {} (row {}), at {} samples/s",
                       peak.point.batch, plateau.peak + 1, format_count(peak.samples_per_s()));
  }
  return fmt::format(
      "throughput levels off at batch {} (row {}): within 10% of the peak, {} samples/s at batch "
      "{}",
      knee.point.batch, plateau.knee + 1, format_count(peak.samples_per_s()), peak.point.batch);
}

}  // namespace

std::vector<std::string> verdicts_of(const Result& result) {
  std::vector<std::string> verdicts;
  if (const auto& gate = result.gate) {
    verdicts.push_back(fmt::format("gate {} ({}): {}", name_of(gate->outcome),
                                   describe_limits(gate->limits), gate->reason));
  }
  const std::vector<Comparison> sorted = by_severity(result.comparisons);
  for (const Comparison& comparison : sorted) {
    const std::string lead = sorted.size() > 1 ? fmt::format("row {}: ", comparison.b + 1) : "";
    verdicts.push_back(describe_finding(comparison));
    verdicts.push_back(lead + describe_difference(comparison.difference));
  }
  return verdicts;
}

std::vector<std::string> findings_of(const Result& result) {
  // Most rows of a search are too rough to say more.
  if (result.tuning) return {result.tuning->finding};
  std::vector<std::string> findings;
  for (const Plateau& plateau : find_plateaus(result.records)) {
    findings.push_back(describe_finding(plateau, result.records));
  }
  return findings;
}

}  // namespace infermeter
