#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/precision.hpp"
#include "base/shape.hpp"

namespace infermeter {

/// One point of a sweep, as it was asked for.
struct Case {
  std::string model;
  std::string backend;
  std::string device;
  Precision precision{};  ///< empty until the model says what it is
  int64_t threads = 0;
  int64_t batch = 0;                    ///< 0 until the model says what it is
  std::map<std::string, int64_t> dims;  ///< sizes that the user gave to named dimensions
  int64_t streams = 1;                  ///< calls in flight at once
  /// The GPU flags that a search turned on for this case, beyond the command's own.
  std::set<std::string> gpu_flags{};
  std::map<std::string, Shape> shapes{};  ///< of the inputs that the user gave several shapes
  /// Requests a second, sent whether or not earlier ones have finished; 0 for a closed loop.
  double rate = 0;

  auto operator<=>(const Case&) const = default;
};

/// As a case's rate, it asks for the highest that holds.
inline constexpr double highest_rate = std::numeric_limits<double>::infinity();

/// It follows the name of the device that ran, where some arithmetic fell back to the CPU.
inline constexpr std::string_view with_cpu = "+cpu";

inline bool is_accelerator(const std::string& device) { return device != "cpu" && device != "ref"; }

}  // namespace infermeter
