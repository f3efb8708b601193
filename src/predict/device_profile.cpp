#include "predict/device_profile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace infermeter {

std::string Setting::label() const {
  return printable(
      fmt::format("{} {} {}, {}", backend, device, precision, plural(threads, "thread")));
}

void DeviceProfile::put(Setting setting) {
  const auto same = std::ranges::find(settings, setting.label(), &Setting::label);
  (same != settings.end() ? *same : settings.emplace_back()) = std::move(setting);
}

}  // namespace infermeter
