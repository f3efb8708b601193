#pragma once

// Every calibration times the same networks in the same order, so that two of them differ only by
// their timings and by how far they got.

#include "commands/calibrate/model_timer.hpp"
#include "predict/networks/networks.hpp"
#include "predict/predictor.hpp"

namespace infermeter {

/// One of each family comes first. After that each has its share of any stretch of seeds.
const NetworkFamily& family_for(uint64_t seed);
/// How the network of this seed is timed.
TimingOrder order_for(uint64_t seed, const Setting& setting);

/// The network as the setting runs it: converted, tagged and with hollow weights.
SizedModel network_for(uint64_t seed, const Setting& setting);

}  // namespace infermeter
