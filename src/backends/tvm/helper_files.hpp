#pragma once

#include <map>
#include <string_view>

namespace infermeter {

/// The text of each Python file in `helper/`, by its name. The build writes the definition.
std::map<std::string_view, std::string_view> tvm_helper_files();

}  // namespace infermeter
