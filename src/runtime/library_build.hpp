#pragma once

#include <map>
#include <string>

#include "base/files.hpp"

namespace infermeter {

/// Digests that tell two builds of one version apart: of `library`, as `main`, and by file name of
/// the libraries of the same family beside it, in which a runtime may keep its kernels.
std::map<std::string, std::string> describe_build(const Path& library);

}  // namespace infermeter
