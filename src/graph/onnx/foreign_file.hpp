#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace infermeter {

/// Says what a file that was given as ONNX really is, and what to do, when its first bytes tell.
std::optional<std::string> diagnose_by_content(std::string_view bytes);
/// The same by its extension, which is only worth asking once the file has failed to parse.
std::optional<std::string> diagnose_by_name(const Path& path);

}  // namespace infermeter
