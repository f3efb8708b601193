#pragma once

#include "phone_data.hpp"
#include "predict/built_in/phones.hpp"

namespace infermeter {

/// Fits every setting on its whole-model times, and validates it by leaving out one family at a
/// time. The families in `left_out` are used for neither. Throws InputError.
PhoneParameters fit_phones(const Published& data, const std::vector<std::string>& left_out);

/// What `parse_phone_parameters` reads.
std::string write_phone_parameters(const PhoneParameters& parameters);

}  // namespace infermeter
