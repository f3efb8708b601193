#include "base/value_summary.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/vectorised.hpp"

namespace infermeter {
namespace {

// Loops over a block of a fixed size are vectorised.
constexpr size_t block_size = 512;
using Block = std::array<float, block_size>;

constexpr int bins = ValueSummary::bins;
constexpr int32_t magnitude_bits = 0x7FFFFFFF;
constexpr int32_t infinity_bits = 0x7F800000;
// Keeps the bins' reciprocal width finite.
constexpr double least_reach = 0x1p-100;

// Reads a block with its non-finite elements as 0, and returns the least and the greatest element.
// Magnitudes order as their bits do, and integer comparisons vectorise where floating-point ones
// may not.
INFERMETER_VECTORISED std::pair<float, float> clean_extremes(const char* __restrict bytes,
                                                             Block& block, bool& has_non_finite) {
  int32_t most_negative = 0;
  int32_t most_positive = 0;
  int32_t dropped = 0;
  for (size_t i = 0; i < block_size; ++i) {
    int32_t bits = 0;
    std::memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
    const int32_t finite = -static_cast<int32_t>((bits & magnitude_bits) < infinity_bits);
    const int32_t size = bits & magnitude_bits & finite;
    dropped |= ~finite;
    most_negative = std::max(most_negative, size & (bits >> 31));
    most_positive = std::max(most_positive, size & ~(bits >> 31));
    block[i] = std::bit_cast<float>(bits & finite);
  }
  has_non_finite = has_non_finite || dropped != 0;
  return {-std::bit_cast<float>(most_negative), std::bit_cast<float>(most_positive)};
}

void widen(ValueSummary& summary) {
  if (summary.magnitude() < summary.reach) return;
  const double reach = std::ldexp(2.0, std::ilogb(std::max(summary.magnitude(), least_reach)));
  std::vector<double> merged(bins);
  for (size_t bin = 0; bin < summary.counts.size(); ++bin) {
    const double centre = (static_cast<double>(bin) + 0.5) / bins * 2 - 1;
    const double place = std::floor(centre * summary.reach / reach * bins / 2);
    merged[static_cast<int>(place) + bins / 2] += summary.counts[bin];
  }
  summary.counts = std::move(merged);
  summary.reach = reach;
}

void count(const Block& block, ValueSummary& summary) {
  // Half of a ReLU's results are 0. Gathering the rest first avoids both a branch that cannot be
  // predicted and a queue of additions to one counter.
  Block rest;
  size_t kept = 0;
  for (const float element : block) {
    rest[kept] = element;
    kept += (std::bit_cast<int32_t>(element) & magnitude_bits) != 0 ? 1 : 0;
  }
  const auto per_unit = static_cast<float>(1 / summary.bin_width());
  double* counts = summary.counts.data();
  for (size_t i = 0; i < kept; ++i) {
    ++counts[std::min(static_cast<int>(rest[i] * per_unit + 0.5F * bins), bins - 1)];
  }
  summary.zeros += static_cast<double>(block_size - kept);
}

}  // namespace

void ValueSummary::add(const Tensor& tensor, bool with_counts) {
  type = tensor.type;
  shape = tensor.shape;
  const size_t size = type == ElementType::float32 ? tensor.bytes.size() / sizeof(float) : 0;
  for (size_t first = 0; first < size; first += block_size) {
    const size_t filled = std::min(block_size, size - first);
    const char* bytes = tensor.bytes.data() + first * sizeof(float);
    Block padded;
    if (filled < block_size) {
      padded.fill(0);
      bytes = static_cast<char*>(std::memcpy(padded.data(), bytes, filled * sizeof(float)));
    }
    Block block;
    const auto [least, most] = clean_extremes(bytes, block, has_non_finite);
    low = std::min<double>(low, least);
    high = std::max<double>(high, most);
    if (!with_counts) continue;
    widen(*this);
    count(block, *this);
    zeros -= static_cast<double>(block_size - filled);
  }
}

TensorMap pack_summaries(const ValueSummaries& summaries) {
  TensorMap tensors;
  for (const auto& [name, s] : summaries) {
    std::vector<double> list = {static_cast<double>(s.type), s.low,   s.high,
                                s.has_non_finite ? 1.0 : 0,  s.zeros, s.reach};
    list.insert(list.end(), s.counts.begin(), s.counts.end());
    tensors["n" + name] =
        make_tensor(ElementType::float64, {std::ssize(list)}, [&](int64_t i) { return list[i]; });
    tensors["s" + name] = make_int_list(s.shape);
  }
  return tensors;
}

ValueSummaries unpack_summaries(const TensorMap& tensors) {
  ValueSummaries summaries;
  for (const auto& [key, list] : tensors) {
    ValueSummary& s = summaries[key.substr(1)];
    if (key.front() == 's') {
      s.shape = to_ints(list);
      continue;
    }
    int64_t at = 0;
    s.type = static_cast<ElementType>(int_at(list, at++));
    s.low = value_at(list, at++);
    s.high = value_at(list, at++);
    s.has_non_finite = int_at(list, at++) != 0;
    s.zeros = value_at(list, at++);
    s.reach = value_at(list, at++);
    s.counts.resize(list.size() - at);
    for (double& each : s.counts) each = value_at(list, at++);
  }
  return summaries;
}

}  // namespace infermeter
