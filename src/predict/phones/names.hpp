#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/precision.hpp"

namespace infermeter {

/// What a name such as `pixel4-1large1med-fp32` says.
struct PhoneSetting {
  std::string device;  ///< in words: the phone, a comma, and its cores or GPU
  Precision precision{};
  bool is_gpu = false;
  int64_t threads = 1;
};

std::optional<PhoneSetting> parse_phone_name(const std::string& name);

}  // namespace infermeter
