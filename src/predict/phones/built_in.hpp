#pragma once

#include <map>
#include <string_view>

#include "predict/phones/parameters.hpp"

namespace infermeter {

/// `parameters.txt`, which `profiles fit-phones` wrote. The build puts it in the program.
std::map<std::string_view, std::string_view> phone_files();

/// Those parameters, read at the first use. A profile is made from them only when it is wanted.
const PhoneParameters& built_in_phones();
/// Null when there is none of that name.
const PhoneParameters::Entry* find_built_in_phone(std::string_view name);

}  // namespace infermeter
