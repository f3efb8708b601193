#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "predict/built_in/price_list.hpp"

namespace infermeter {

/// What a name such as `pixel4-1large1med-fp32` says.
struct PhoneSetting {
  std::string device;  ///< in words: the phone, a comma, and its cores or GPU
  Precision precision{};
  bool is_gpu = false;
  int64_t threads = 1;
};

std::optional<PhoneSetting> parse_phone_name(const std::string& name);

/// All that is kept of a fit to the phones' times. It holds no measured row.
struct PhoneParameters {
  struct Entry {
    std::string name;
    Validation validation;
    std::vector<double> prices;  ///< by phone_prices().names()
  };
  std::vector<std::string> left_out;  ///< families
  KernelRanges ranges;
  std::vector<Entry> entries;
};

/// The first word of the text that fit-profiles writes.
inline constexpr std::string_view phone_format = "infermeter-phones";
inline constexpr std::string_view phone_credit =
    "times measured by Li, Paolieri and Golubchik (EdgeSys 2024; qed-usc/mobile-ml-benchmark; MIT "
    "licence, (c) 2024 Zhuojin)";

/// Throws InputError.
PhoneParameters parse_phone_parameters(std::string_view text);

/// Those in `phones.txt`, read at the first use.
const PhoneParameters& built_in_phones();

DeviceProfile phone_profile(const PhoneParameters& parameters, const PhoneParameters::Entry& entry);

}  // namespace infermeter
