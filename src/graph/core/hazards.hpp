#pragma once

#include <string>
#include <vector>

#include "graph/core/model.hpp"

namespace infermeter {

/// Something in a model that can make its timing mislead, or keep it from running.
struct Hazard {
  std::string kind;
  std::string message;
  bool affects_timing = false;  ///< `bench` repeats these as warnings
};

/// Reads a few kilobytes of each weight, and no more.
std::vector<Hazard> find_hazards(const Model& model);

}  // namespace infermeter
