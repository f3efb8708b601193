#include "result/precision_change.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "base/text.hpp"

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

std::vector<std::string> PrecisionChange::warnings() const {
  std::vector<std::string> lines;
  if (converted_nodes == 0) {
    lines.push_back(
        fmt::format("the conversion to {} changed nothing, so this is the {} model{}", to, from,
                    kept.empty() ? "" : "; --strict-precision converts all that it can"));
  }
  if (speed_only) {
    lines.emplace_back(calibration_samples > 0
                           ? "speed only: int8 was calibrated on the very data that scores it, "
                             "which flatters its accuracy; pass --calibration-data"
                           : "speed only: int8 had no calibration data, so its accuracy is "
                             "unknown; pass --calibration-data");
  }
  return lines;
}

}  // namespace infermeter
