#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace infermeter {

/// A seeded generator (SplitMix64). Unlike the standard distributions, it gives the same values
/// with every compiler, so a seed means the same inputs and weights everywhere.
class Random {
 public:
  /// `stream` separates users of one seed, such as the inputs of a model.
  explicit Random(uint64_t seed, std::string_view stream = {}) : state_(seed) {
    for (const char c : stream) state_ = next() + static_cast<unsigned char>(c);
    state_ = next();
  }

  uint64_t next() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31U);
  }

  /// In [low, high).
  double uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(next() >> 11U) * 0x1p-53;
  }

  /// With a mean of 1.
  double exponential() { return -std::log1p(-uniform(0, 1)); }

  /// In [low, high].
  int64_t integer(int64_t low, int64_t high) {
    const uint64_t span = static_cast<uint64_t>(high) - static_cast<uint64_t>(low) + 1;
    return static_cast<int64_t>(static_cast<uint64_t>(low) + (span == 0 ? next() : next() % span));
  }

  template <class Item>
  void shuffle(std::vector<Item>& items) {
    for (size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[next() % left]);
    }
  }

 private:
  uint64_t state_;
};

}  // namespace infermeter
