#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "predict/phones/prices.hpp"

namespace infermeter {

/// All that is kept of a fit to the phones' times. It holds no measured row.
struct PhoneParameters {
  struct Entry {
    std::string name;
    Validation validation;
    std::vector<double> prices;  ///< by phone_price_names()
  };
  std::vector<std::string> left_out;  ///< families
  KernelRanges ranges;
  std::vector<Entry> entries;
};

inline constexpr std::string_view phone_credit =
    "times measured by Li, Paolieri and Golubchik (EdgeSys 2024; qed-usc/mobile-ml-benchmark; MIT "
    "licence, (c) 2024 Zhuojin)";

/// A line of text for each range and entry.
std::string write_phone_parameters(const PhoneParameters& parameters);
bool is_phone_parameters(std::string_view text);
/// Throws InputError.
PhoneParameters parse_phone_parameters(std::string_view text);

DeviceProfile phone_profile(const PhoneParameters& parameters, const PhoneParameters::Entry& entry);

}  // namespace infermeter
