#include "commands/calibrate/network_sampler.hpp"

#include <cmath>
#include <numbers>

#include "kernels/tags.hpp"
#include "predict/sketch.hpp"

namespace infermeter {

const NetworkFamily& family_for(uint64_t seed) {
  static const std::vector<NetworkFamily> families = all_families();
  // This step is prime to their number, and mixes the kinds in a calibration that is cut short.
  constexpr uint64_t step = 8;
  if (seed < families.size()) return families[(seed * step + 5) % families.size()];
  double total = 0;
  for (const NetworkFamily& family : families) total += family.weight;
  double place = total * std::fmod(static_cast<double>(seed) * std::numbers::phi, 1);
  for (const NetworkFamily& family : families) {
    place -= family.weight;
    if (place < 0) return family;
  }
  return families.back();
}

TimingOrder order_for(uint64_t seed, const Setting& setting) {
  constexpr uint64_t first_few = 12;
  // Whether the host holds a GPU up shows only in the whole.
  if (setting.has_device_times) return {.wants_whole = true, .least_calls = 3, .fits_twice = true};
  const int64_t other_mb = seed >= first_few && seed % 5 < 2 ? 12 << (seed / 5 % 4) : 0;
  return {.wants_whole = seed < first_few || seed % 5 == 2, .other_bytes = other_mb << 20};
}

SizedModel network_for(uint64_t seed, const Setting& setting) {
  Model model = generate_network(family_for(seed), seed, setting.has_device_times);
  // A converted model keeps some nodes in float32, and some users ask for all to be converted.
  const double draw = Random(seed, "conversion").uniform(0, 1);
  if (setting.precision != Precision::fp32 && draw > 0.25) {
    model = sketch_conversion(std::move(model), {}, setting, {}, draw > 0.7);
  }
  return size_model(with_tagged_names(std::move(model)), {});
}

}  // namespace infermeter
