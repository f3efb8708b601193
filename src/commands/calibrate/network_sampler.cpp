#include "commands/calibrate/network_sampler.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/tags.hpp"
#include "predict/sketch.hpp"

namespace infermeter {

const NetworkFamily& NetworkSampler::family_for(uint64_t seed) const {
  // This step is prime to their number, and mixes the kinds in a calibration that is cut short.
  constexpr uint64_t step = 7;
  if (seed < families_.size()) return families_[(seed * step + 5) % families_.size()];
  std::vector<double> sums(families_.size());
  for (size_t i = 0; i < families_.size(); ++i) {
    sums[i] = (i > 0 ? sums[i - 1] : 0) + families_[i].weight * boosts_[i];
  }
  const double draw = Random(seed, "theme").uniform(0, sums.back());
  return families_[std::ranges::lower_bound(sums, draw) - sums.begin()];
}

const NetworkFamily* NetworkSampler::find(const std::string& name) const {
  const auto found = std::ranges::find(families_, name, &NetworkFamily::name);
  return found == families_.end() ? nullptr : &*found;
}

void NetworkSampler::weigh_by_errors(const Fit& fit, std::span<const Sample> samples) {
  std::vector<std::vector<double>> errors(families_.size());
  std::vector<double> all;
  for (const Sample& sample : samples) {
    const NetworkFamily* family = find(sample.name);
    double off = 0;
    double total = 0;
    for (const auto& [key, ms] : sample.rows) {
      if (!ms) continue;
      off += std::abs(fitted_time(fit, parse_key(key).value()).ms - *ms);
      total += *ms;
    }
    if (family == nullptr || total <= 0) continue;
    errors[family - families_.data()].push_back(all.emplace_back(off / total));
  }
  if (all.empty()) return;
  const double typical = std::max(median(all), 1e-3);
  for (size_t i = 0; i < families_.size(); ++i) {
    errors[i].push_back(typical);
    boosts_[i] = std::clamp(median(errors[i]) / typical, 0.5, 2.0);
  }
}

SizedModel network_for(const NetworkFamily& family, uint64_t seed, const Setting& setting) {
  Model model = generate_network(family, seed);
  // A converted model keeps some nodes in float32, and some users ask for all to be converted.
  const double draw = Random(seed, "conversion").uniform(0, 1);
  if (setting.precision != Precision::fp32 && draw > 0.1) {
    model = sketch_conversion(std::move(model), {}, setting, draw > 0.8);
  }
  return size_model(with_tagged_names(std::move(model)), {});
}

}  // namespace infermeter
