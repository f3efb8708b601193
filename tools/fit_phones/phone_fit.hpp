#pragma once

#include "predict/phones/parameters.hpp"
#include "published.hpp"

namespace infermeter {

/// Fits every setting on its whole-model times, and validates it by leaving out one family at a
/// time. The families in `left_out` are used for neither. Throws InputError.
PhoneParameters fit_phones(const Published& data, const std::vector<std::string>& left_out);

}  // namespace infermeter
