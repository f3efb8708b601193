#pragma once

#include <map>
#include <string_view>

namespace infermeter {

/// This folder's data files by name, which the build puts in the program. The programs in
/// tools/fit_profiles write them.
std::map<std::string_view, std::string_view> built_in_files();

}  // namespace infermeter
