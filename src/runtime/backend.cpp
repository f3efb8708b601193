#include "runtime/backend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {

std::string Backend::check_device(const SessionConfig& config) {
  const std::vector<std::string> devices = probe(config.runtime).devices;
  if (std::ranges::count(devices, config.device) > 0) return "";
  throw UnsupportedError(fmt::format("infermeter cannot run {} on {}; pass --device {}", name(),
                                     config.device, join(devices, " or ")));
}

void Backend::compile(const SessionConfig& /*config*/, const CompileTargets& /*targets*/) {
  throw UnsupportedError(fmt::format("{} saves no compiled artifact", name()));
}

}  // namespace infermeter
