#include "kernels/summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "kernels/names.hpp"

namespace infermeter {

KernelSummary summarise_kernels(const std::vector<Kernel>& kernels, const std::string& asked) {
  KernelSummary summary;
  std::map<std::string, double> product_ms;
  std::map<std::string, double> other_ms;
  double total_ms = 0;
  for (const Kernel& kernel : kernels) {
    total_ms += kernel.ms;
    if (is_product_name(kernel.op)) {
      if (kernel.precision.empty()) continue;
      ++summary.products[kernel.precision];
      product_ms[kernel.precision] += kernel.ms;
    } else if (has_word(kernel.op, {"cast", "convert", "quantize", "reorder", "transpose"})) {
      ++summary.conversions;
      summary.conversion_share += kernel.ms;
    } else if (!kernel.precision.empty()) {
      other_ms[kernel.precision] += kernel.ms;
    }
  }
  if (total_ms > 0) summary.conversion_share /= total_ms;
  const auto& by_precision = product_ms.empty() ? other_ms : product_ms;
  const auto most =
      std::ranges::max_element(by_precision, {}, [](const auto& entry) { return entry.second; });
  if (most != by_precision.end())
    summary.precision = by_precision.contains(asked) ? asked : most->first;
  return summary;
}

std::string KernelSummary::cause_of_slowness(const std::string& asked) const {
  constexpr double notable_share = 0.05;
  std::vector<std::string> causes;
  if (conversion_share >= notable_share) {
    causes.push_back(fmt::format("{:.0f}% of its time goes to {} of type or layout",
                                 100 * conversion_share, plural(conversions, "conversion")));
  }
  if (conversion_share == 0 && conversions > 0)
    causes.push_back(
        fmt::format("it makes {} of type or layout", plural(conversions, "conversion")));
  for (const auto& [kind, count] : products) {
    if (kind != asked)
      causes.push_back(fmt::format("{} ran in {}", plural(count, "product"), kind));
  }
  return causes.empty() ? fmt::format("the {} kernels are no faster at these sizes", asked)
                        : join(causes, ", and ");
}

}  // namespace infermeter
