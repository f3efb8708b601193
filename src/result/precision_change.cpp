#include "result/precision_change.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {

std::vector<std::string> PrecisionChange::notes() const {
  std::vector<std::string> lines;
  if (converted_nodes > 0) {
    // Rounded down, so that 100% means all.
    lines.push_back(fmt::format("converted {:.1f}% of the FLOPs from {} to {}: {}",
                                std::floor(1000 * flops_share + 1e-6) / 10, from, to, scheme));
  }
  if (!calibration.empty()) {
    lines.push_back(fmt::format("calibrated by {} on {}", calibration,
                                calibration_samples > 0 ? plural(calibration_samples, "sample")
                                                        : "the inputs that are timed"));
  }
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const KeptNode& each : kept) by_reason[each.reason].push_back(each.node);
  constexpr size_t most_reasons = 8;
  size_t shown = 0;
  for (const auto& [reason, nodes] : by_reason) {
    if (shown++ == most_reasons) {
      lines.push_back(fmt::format("{} in all are kept in fp32; --json lists them",
                                  plural(std::ssize(kept), "node")));
      break;
    }
    lines.push_back(fmt::format("kept in fp32 ({}): {}", reason, quote_list(nodes)));
  }
  return lines;
}

Warnings PrecisionChange::warnings() const {
  Warnings found;
  if (converted_nodes == 0 && kept.empty()) found.add(warning::nothing_converted, to, from);
  if (converted_nodes == 0 && !kept.empty()) {
    const bool lost = std::ranges::any_of(
        kept, [](const KeptNode& each) { return contains(each.reason, "loses too much"); });
    found.add(warning::all_kept, to, from,
              lost ? "raise --max-error" : "--strict-precision converts all that it can");
  }
  if (speed_only && calibration_samples > 0) found.add(warning::calibrated_on_scored);
  if (speed_only && calibration_samples <= 0) found.add(warning::uncalibrated);
  return found;
}

}  // namespace infermeter
