#pragma once

#include <functional>
#include <string>
#include <vector>

#include "measure/runtimes.hpp"

namespace infermeter {

enum class Outcome { passed, failed, unsupported, not_checked };

struct CaseResult {
  std::string name;
  Outcome outcome = Outcome::not_checked;
  std::string detail;                    ///< what it saw, or why it did not pass
  std::vector<std::string> cpu_nodes{};  ///< those that fell back to the CPU in a case that passed
};

/// What the cases showed of one device of one back end.
struct DeviceCheck {
  std::string backend;
  std::string version{};
  std::string device{};  ///< empty when the runtime itself could not be loaded
  std::string gpu{};
  std::string driver{};
  bool software_adapter = false;
  std::string reason{};  ///< why no case ran
  std::vector<CaseResult> cases{};

  int64_t count(Outcome outcome) const;
  /// `failed` if any case did, and `passed` only if one passed.
  Outcome outcome() const;
};

struct CheckOptions {
  std::vector<std::string> backends;  ///< empty for all
  std::vector<std::string> devices;   ///< empty for those that each back end lists
  int64_t gpu_index = 0;
  /// Told of each step before it starts.
  std::function<void(const std::string&)> on_step = [](const std::string&) {};
};

/// Those that commands offer, and then the others.
std::vector<std::string> checkable_backends(const RuntimesSettings& settings);

/// Runs the conformance cases. Whatever a runtime does is part of the result, and is not thrown.
std::vector<DeviceCheck> check_backends(Runtimes& runtimes, const CheckOptions& options);

}  // namespace infermeter
