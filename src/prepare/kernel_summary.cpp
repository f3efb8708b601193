#include "prepare/kernel_summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace infermeter {
namespace {

// Each runtime has its own names for kernels, but they are made of the same words.
constexpr std::string_view product_words =
    "conv gemm matmul fullyconnected lstm gru rnn attention einsum";
constexpr std::string_view conversion_words = "cast convert quantize reorder transpose";

bool has_word(const std::string& name, std::string_view words) {
  return std::ranges::any_of(split(words, " "),
                             [&](const std::string& word) { return contains(name, word); });
}

}  // namespace

KernelSummary summarise_kernels(const std::vector<Kernel>& kernels, const std::string& asked) {
  KernelSummary kernel_summary;
  std::map<std::string, double> product_ms;
  std::map<std::string, double> other_ms;
  double total_ms = 0;
  for (const Kernel& kernel : kernels) {
    const std::string op = lower(kernel.op);
    total_ms += kernel.ms;
    if (op != "convert" && has_word(op, product_words)) {
      if (kernel.precision.empty()) continue;
      ++kernel_summary.products[kernel.precision];
      product_ms[kernel.precision] += kernel.ms;
    } else if (has_word(op, conversion_words)) {
      ++kernel_summary.conversions;
      kernel_summary.conversion_share += kernel.ms;
    } else if (!kernel.precision.empty()) {
      other_ms[kernel.precision] += kernel.ms;
    }
  }
  if (total_ms > 0) kernel_summary.conversion_share /= total_ms;
  const auto& by_precision = product_ms.empty() ? other_ms : product_ms;
  const auto most =
      std::ranges::max_element(by_precision, {}, [](const auto& entry) { return entry.second; });
  if (most != by_precision.end())
    kernel_summary.precision = by_precision.contains(asked) ? asked : most->first;
  return kernel_summary;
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

std::optional<KernelSummary> summarise_task(Runtimes& runtimes, const Task& task) {
  SessionConfig config = task.config;
  if (!is_narrow(config.precision)) return std::nullopt;
  config.profile = true;
  config.needs_times = false;
  config.streams = 1;
  Worker worker(runtimes.settings().limits);
  worker.ask({.action = Action::load, .config = config});
  worker.ask({.action = Action::first_run, .file = task.inputs});
  worker.ask({.action = Action::round, .round = {.max_calls = 3, .duration_ms = 50}});
  return summarise_kernels(worker.ask({.action = Action::kernels}).kernels,
                           std::string(name_of(config.precision)));
}

}  // namespace infermeter
