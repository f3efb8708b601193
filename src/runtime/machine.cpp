#include "runtime/machine.hpp"

#include <fmt/chrono.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <ctime>

#include "base/host.hpp"
#include "base/lists.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

// The x86 and Arm features that decide which kernels a runtime picks.
constexpr std::array feature_prefixes = {"sse4",  "avx", "fma", "f16c", "amx",
                                         "asimd", "sve", "sme", "i8mm", "bf16"};

std::string cpu_field(const std::string& cpuinfo, std::string_view name) {
  for (const std::string& line : split(cpuinfo, "\n")) {
    const size_t colon = line.find(':');
    if (colon != std::string::npos && trim(line.substr(0, colon)) == name) {
      return std::string(trim(line.substr(colon + 1)));
    }
  }
  return "";
}

// All but idle and I/O wait, summed over the usable processors. It includes stolen time.
Seconds busy_time() {
  const std::vector<int> cpus = allowed_cpus();
  double ticks = 0;
  for (const std::string& line : split(read_system_file("/proc/stat"), "\n")) {
    const auto fields = split(line, " ");
    if (fields.size() < 9 || !line.starts_with("cpu")) continue;
    if (!has(cpus, parse_int(fields[0].substr(3)).value_or(-1))) continue;
    for (const size_t field : {1, 2, 3, 6, 7, 8}) ticks += parse_double(fields[field]).value_or(0);
  }
  return Seconds(ticks / static_cast<double>(sysconf(_SC_CLK_TCK)));
}

}  // namespace

Environment describe_machine() {
  utsname system{};
  uname(&system);
  const std::string cpuinfo = read_system_file("/proc/cpuinfo");
  const std::vector<int> cpus = allowed_cpus();
  Environment machine;
  machine.infermeter_version = INFERMETER_VERSION;
  machine.date = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  machine.host = system.nodename;
  machine.os = fmt::format("{} {}", system.sysname, system.release);
  machine.architecture = system.machine;
  machine.cpu = cpu_field(cpuinfo, "model name");
  if (machine.cpu.empty())
    machine.cpu = machine.architecture + " " + cpu_field(cpuinfo, "CPU part");
  for (const std::string& flag :
       split(cpu_field(cpuinfo, "flags") + cpu_field(cpuinfo, "Features"), " ")) {
    // smep is a protection feature of x86, and no part of Arm's SME.
    if (flag != "smep" &&
        std::ranges::any_of(feature_prefixes, [&](const char* p) { return flag.starts_with(p); })) {
      machine.instruction_sets.push_back(flag);
    }
  }
  machine.logical_cpus = sysconf(_SC_NPROCESSORS_ONLN);
  machine.usable_cpus = std::ssize(cpus);
  machine.cpu_quota = cpu_quota();
  machine.memory_mb =
      memory_field_bytes(read_system_file("/proc/meminfo"), "MemTotal") / bytes_per_mb;
  machine.governor = trim(read_system_file(
      fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_governor", cpus.front())));
  return machine;
}

LoadMonitor::LoadMonitor()
    : start_(Clock::now()), busy_at_start_(busy_time()), own_at_start_(own_cpu_time()) {}

std::optional<double> LoadMonitor::foreign_share() const {
  const Seconds elapsed = Clock::now() - start_;
  if (elapsed < Seconds(1)) return std::nullopt;
  const Seconds foreign = (busy_time() - busy_at_start_) - (own_cpu_time() - own_at_start_);
  return std::clamp(foreign / elapsed / static_cast<double>(allowed_cpus().size()), 0.0, 1.0);
}

}  // namespace infermeter
