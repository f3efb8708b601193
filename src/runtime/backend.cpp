#include "runtime/backend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

class MissingBackend final : public Backend {
 public:
  MissingBackend(std::string name, Capabilities capabilities, std::string reason)
      : name_(std::move(name)),
        capabilities_(std::move(capabilities)),
        reason_(std::move(reason)) {}

  std::string_view name() const override { return name_; }
  Capabilities capabilities() const override { return capabilities_; }
  Probe probe(const RuntimeSettings& /*settings*/) override { refuse(); }
  void compile(const SessionConfig& /*config*/, const CompileTargets& /*targets*/) override {
    refuse();
  }
  std::unique_ptr<Session> prepare(const SessionConfig& /*config*/) override { refuse(); }

 private:
  [[noreturn]] void refuse() const { throw UnsupportedError(reason_); }

  std::string name_;
  Capabilities capabilities_;
  std::string reason_;
};

}  // namespace

std::optional<std::string> RuntimeSettings::option(const std::string& key) const {
  return options.contains(key) ? std::optional(options.at(key)) : std::nullopt;
}

std::string Backend::check_device(const SessionConfig& config) {
  const std::vector<std::string> devices = probe(config.runtime).devices;
  if (has(devices, config.device)) return "";
  throw UnsupportedError(fmt::format("infermeter cannot run {} on {}; pass --device {}", name(),
                                     config.device, join(devices, " or ")));
}

void Backend::compile(const SessionConfig& /*config*/, const CompileTargets& /*targets*/) {
  throw UnsupportedError(fmt::format("{} saves no compiled artifact", name()));
}

std::unique_ptr<Backend> make_missing_backend(std::string name, Capabilities capabilities,
                                              std::string reason) {
  return std::make_unique<MissingBackend>(std::move(name), std::move(capabilities),
                                          std::move(reason));
}

}  // namespace infermeter
