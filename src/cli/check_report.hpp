#pragma once

#include <string>
#include <vector>

#include "commands/conformance/check.hpp"
#include "result/record.hpp"

namespace infermeter {

/// A check as its user may hand it on.
class CheckReport {
 public:
  /// Takes `home` and the machine's host name out of what the runtimes said.
  CheckReport(Environment machine, const std::string& home, std::vector<DeviceCheck> checks);

  /// `failed` if any case did, `passed` if at least one passed, and otherwise `not_checked`.
  Outcome outcome() const;
  /// With `verbose`, it also says what each case that passed saw.
  std::string text(bool verbose) const;
  std::string json() const;

 private:
  int64_t count(Outcome outcome) const;
  std::string headline() const;

  Environment machine_;
  std::vector<DeviceCheck> checks_;
};

}  // namespace infermeter
