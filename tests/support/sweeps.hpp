#pragma once

#include <algorithm>
#include "base/text.hpp"
#include "prepare/options.hpp"

namespace infermeter {

/// A sweep of models whose outputs a FakeHost can stand in for.
inline SweepOptions sweep_of(std::vector<std::string> models, AxisValues axes = {}) {
  return {.models = std::move(models), .axes = std::move(axes), .cache = {.enabled = false}};
}

inline bool has_warning(const Warnings& warnings, std::string_view part) {
  return std::ranges::any_of(warnings.texts(),
                             [&](const std::string& text) { return contains(text, part); });
}

}  // namespace infermeter
