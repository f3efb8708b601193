#pragma once

#include <map>
#include <string_view>

namespace infermeter {

/// The text of each file in `page/`, by its name. The build writes the definition.
std::map<std::string_view, std::string_view> page_files();

}  // namespace infermeter
