#pragma once

#include <string>
#include <vector>

#include "predict/networks/networks.hpp"
#include "predict/predictor.hpp"

namespace infermeter {

/// Chooses the networks to time: first one of each family, then at random, and more of those on
/// which the fit so far errs the most.
class NetworkSampler {
 public:
  const NetworkFamily& family_for(uint64_t seed) const;
  /// Null for a name that this build does not have.
  const NetworkFamily* find(const std::string& name) const;

  /// `samples` are named after their families, and `fit` has not seen them. A kernel's error counts
  /// by its share of its network's time.
  void weigh_by_errors(const Fit& fit, std::span<const Sample> samples);

 private:
  std::vector<NetworkFamily> families_ = all_families();
  std::vector<double> boosts_ = std::vector<double>(families_.size(), 1);
};

/// The network as the setting runs it: converted, tagged and with hollow weights.
SizedModel network_for(const NetworkFamily& family, uint64_t seed, const Setting& setting);

}  // namespace infermeter
