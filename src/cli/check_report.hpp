#pragma once

#include <string>
#include <vector>

#include "commands/conformance/check.hpp"
#include "result/record.hpp"

namespace infermeter {

/// A check as its user may hand it on.
struct CheckReport {
  Outcome outcome;  ///< `failed` if any case did, `passed` if one passed, and else `not_checked`
  std::string text;
  std::string json;
};

/// Takes the home folder and the machine's host name out of what the runtimes said. With `verbose`,
/// the text also says what each case that passed saw.
CheckReport report_check(const Environment& machine, std::vector<DeviceCheck> checks, bool verbose);

}  // namespace infermeter
