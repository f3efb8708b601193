#include "predict/evidence.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "predict/tracer.hpp"

namespace infermeter {

Evidence::Evidence(const Graph& tagged, const Operations& operations,
                   std::span<const Kernel> kernels) {
  const Tracer tracer(tagged, operations, kernels);
  for (size_t k = 0; k < kernels.size(); ++k) {
    const Kernel& kernel = kernels[k];
    const bool is_reorder = tracer.is_reorder(k);
    const auto place = is_reorder ? tracer.served_by(k) : tracer.place_of(k);
    Seen& seen = seen_[place ? operations.list[*place].node : nullptr];
    if (is_reorder) {
      ++seen.reorders;
      seen.reorder_ms += kernel.ms;
      continue;
    }
    const std::vector<size_t> sharers = tracer.sharers(k);
    if (sharers.empty()) {
      seen.ms += kernel.ms;
      ++seen.timings;
    }
    for (const size_t sharer : sharers) {
      Seen& part = seen_[operations.list[sharer].node];
      part.ms += kernel.ms / static_cast<double>(sharers.size());
      part.timings += 1 / static_cast<double>(sharers.size());
      ++part.kernels;
    }
    // Only ONNX Runtime has convolutions in both layouts, and only their names tell them apart.
    const bool is_onnx_operator = kernel.op.starts_with("Conv") || kernel.op == "FusedConv";
    seen.is_plain = seen.is_plain || (is_onnx_operator && kernel.op != "Convolution" &&
                                      kernel.op != "Convert" && !contains(kernel.name, "nchwc"));
  }
}

Evidence::Seen Evidence::sum_over(std::span<const Node* const> nodes) const {
  const Node* const outputs = nullptr;
  Seen sum;
  for (const Node* node : nodes.empty() ? std::span(&outputs, 1) : nodes) {
    const auto found = seen_.find(node);
    if (found == seen_.end()) continue;
    const Seen& seen = found->second;
    sum = {sum.kernels + seen.kernels,       sum.ms + seen.ms,
           sum.is_plain || seen.is_plain,    sum.reorders + seen.reorders,
           sum.reorder_ms + seen.reorder_ms, sum.timings + seen.timings};
  }
  return sum;
}

bool Evidence::shows(Asked asked, std::span<const Node* const> nodes) const {
  const Seen seen = sum_over(nodes);
  if (asked == Asked::whole) {
    // A long one may leave its scale and shift to a second kernel.
    return std::ranges::count_if(nodes, [&](const Node* node) {
             return sum_over({&node, 1}).kernels > 0;
           }) <= std::max<int64_t>(std::ssize(nodes) / 3, 1);
  }
  if (asked == Asked::absorbed) return seen.kernels == 0;
  return asked == Asked::packed ? !seen.is_plain : seen.reorders > 0;
}

std::vector<std::optional<double>> Evidence::times_ms(std::span<const PlannedKernel> planned,
                                                      double overhead_ms) const {
  const auto reordering_ms = [&](const Seen& seen) {
    return seen.reorder_ms - seen.reorders * overhead_ms;
  };
  std::vector<std::optional<double>> times;
  times.reserve(planned.size());
  for (const PlannedKernel& kernel : planned) {
    if (!kernel.nodes.empty()) {
      const Seen own = sum_over(kernel.nodes);
      double ms = own.ms - own.timings * overhead_ms;
      // A reorder that the plan does not foresee still takes its time.
      for (const Node* node : kernel.nodes) {
        if (std::ranges::count(planned, node, &PlannedKernel::serves) == 0) {
          ms += reordering_ms(sum_over({&node, 1}));
        }
      }
      times.emplace_back(ms);
      continue;
    }
    double bytes = 0;
    for (const PlannedKernel& other : planned) {
      if (other.nodes.empty() && other.serves == kernel.serves) bytes += other.spec.bytes();
    }
    const Seen seen = sum_over({&kernel.serves, 1});
    times.push_back(seen.reorders > 0 && bytes > 0
                        ? std::optional(reordering_ms(seen) * kernel.spec.bytes() / bytes)
                        : std::nullopt);
  }
  return times;
}

}  // namespace infermeter
