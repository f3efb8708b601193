#pragma once

// Prices for several devices at once, each from far too few times to settle them alone.

#include <vector>

#include "predict/regression.hpp"

namespace infermeter {

/// One device's times, each with its amounts by board_prices().names().
struct PricedTimes {
  Matrix amounts;
  std::vector<double> ms;
  std::vector<double> start;  ///< a guess at the prices, at any speed
  double noise = 0;           ///< of the logarithm of a time, where the prices are right
};

struct PooledPrices {
  std::vector<double> mix;  ///< the factors on their guesses that the devices have in common
  Matrix prices;            ///< by device
};

/// A guess from how Arm's kernels are written.
std::vector<double> usual_prices();

/// The most likely prices, if each device's lie near its guess times a common mix. That lies near
/// `mix`, or near 1 if that is empty.
PooledPrices fit_pooled(const std::vector<PricedTimes>& devices, const std::vector<double>& mix);

}  // namespace infermeter
