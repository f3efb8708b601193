#pragma once

// Which cases a search considers, and in what order. Nothing here runs a model.

#include <set>
#include <string>
#include <vector>

#include "result/axes.hpp"
#include "runtime/backend.hpp"
#include "tune/criteria.hpp"

namespace infermeter {

struct SpaceRequest {
  Goal goal = Goal::latency;
  AxisValues given;  ///< the user's lists; those for precision, threads and streams are read
  /// The model as it is, on each back end and device, at each batch. The first is the default.
  std::vector<Case> targets;
  int64_t cores = 1;  ///< the default number of threads; the machine may have more processors
  Environment machine;
  bool can_calibrate = false;  ///< whether int8 would be more than speed only
  GpuSettings gpu{};           ///< the command's own; what is on there stays on
  bool has_convolutions = true;
  std::map<std::string, Capabilities> backends{};
};

struct Space {
  /// The first is the baseline: the unchanged model, as near to its defaults as the lists allow.
  /// The rest go by batch, with the likeliest first and those that must be compiled last.
  std::vector<Case> cases;
  std::set<size_t> compiled;          ///< those cases
  std::vector<std::string> skipped;   ///< what cannot win, and why
  std::vector<std::string> declined;  ///< the same, of what the user named
};

Space lay_out_space(const SpaceRequest& request);

}  // namespace infermeter
