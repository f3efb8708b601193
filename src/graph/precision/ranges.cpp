#include "graph/precision/ranges.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

namespace infermeter {
namespace {

constexpr size_t half_bins = ValueSummary::bins / 2;
constexpr double least_range_scale = 1e-20;

// How far from 0 one side must reach so that at most `outside` elements lie beyond it.
template <class Iterator>
double reach_leaving(Iterator outermost, double outside, double width) {
  size_t inside = half_bins;
  for (; inside > 1 && *outermost <= outside; --inside) outside -= *outermost++;
  return static_cast<double>(inside) * width;
}

// The Kullback-Leibler divergence of the magnitudes, clipped to `kept` bins, from their form in
// `levels` steps (Migacz, "8-bit inference with TensorRT", 2017).
double divergence(std::span<const double> counts, size_t kept, size_t levels) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  const auto beyond = counts.subspan(kept);
  const double clipped = std::accumulate(beyond.begin(), beyond.end(), 0.0);
  double sum = 0;
  for (size_t level = 0; level < levels; ++level) {
    const size_t first = level * kept / levels;
    const size_t end = (level + 1) * kept / levels;
    const auto bins = counts.subspan(first, end - first);
    const auto used = static_cast<double>(std::ssize(bins) - std::ranges::count(bins, 0.0));
    // A level that only the clipped elements reach gets a trace, so that its logarithm is finite.
    const double even =
        std::max(std::accumulate(bins.begin(), bins.end(), 0.0), 1e-4) / std::max(used, 1.0);
    for (size_t bin = first; bin < end; ++bin) {
      const double p = (counts[bin] + (bin + 1 == kept ? clipped : 0)) / total;
      if (p > 0) sum += p * std::log(p * std::max(total - clipped, 1.0) / even);
    }
  }
  return sum;
}

double least_divergent_reach(const ValueSummary& values, size_t levels) {
  std::vector<double> magnitudes(half_bins);
  for (size_t bin = 0; bin < half_bins; ++bin) {
    magnitudes[bin] = values.counts[half_bins + bin] + values.counts[half_bins - 1 - bin];
  }
  const size_t all =
      std::min(static_cast<size_t>(values.magnitude() / values.bin_width()) + 1, half_bins);
  size_t best = all;
  double least = std::numeric_limits<double>::infinity();
  // With few bins to a level, any histogram matches its quantised form.
  for (size_t kept = all; kept >= 2 * levels; kept -= kept / 32) {
    const double found = divergence(magnitudes, kept, levels);
    if (found < least) best = kept;
    least = std::min(least, found);
  }
  return static_cast<double>(best) * values.bin_width();
}

}  // namespace

Quantisation choose_quantisation(const ValueSummary& values, const RangeMethod& method,
                                 bool is_symmetric) {
  // A value that was always 0 gets a range of 1, since other inputs may wake it.
  if (values.magnitude() == 0) return {1.0F / 127, is_symmetric ? 0 : 128};
  double low = values.low;
  double high = values.high;
  if (method.name == "percentile") {
    const double total = std::accumulate(values.counts.begin(), values.counts.end(), values.zeros);
    const double outside = total * (1 - method.percentile / 100);
    low = std::max(low, -reach_leaving(values.counts.begin(), outside, values.bin_width()));
    high = std::min(high, reach_leaving(values.counts.rbegin(), outside, values.bin_width()));
  } else if (method.name == "entropy") {
    const double reach = least_divergent_reach(values, is_symmetric || low < 0 ? 128 : 256);
    low = std::max(low, -reach);
    high = std::min(high, reach);
  }
  if (is_symmetric)
    return {static_cast<float>(std::max(std::max(high, -low) / 127, least_range_scale)), 0};
  const double scale = std::max((high - low) / 255, least_range_scale);
  return {static_cast<float>(scale), static_cast<int>(std::lround(-low / scale))};
}

}  // namespace infermeter
