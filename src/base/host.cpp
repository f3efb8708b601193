#include "base/host.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <limits>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

// The folders of this process's group for a controller, and those above it: each can set a limit.
std::vector<Path> control_groups(const Path& root, const std::string& controller) {
  std::vector<Path> folders;
  for (const std::string& line : split(read_system_file(root / "proc/self/cgroup"), "\n")) {
    const auto fields = split(line, ":");
    if (fields.size() < 3) continue;
    const bool unified = fields[1].empty();
    if (!unified && std::ranges::count(split(fields[1], ","), controller) == 0) continue;
    Path folder = root / "sys/fs/cgroup" / (unified ? "" : controller);
    folders.push_back(folder);
    for (const Path& part : Path(fields[2]).relative_path()) folders.push_back(folder /= part);
  }
  return folders;
}

std::optional<double> read_number(const Path& file) { return parse_double(read_system_file(file)); }

// The number after `label` at the start of a line.
double labelled_number(std::string_view text, const std::string& label) {
  for (const std::string& line : split(text, "\n")) {
    if (!line.starts_with(label)) continue;
    return parse_double(split(trim(line.substr(label.size())), " ").front()).value_or(0);
  }
  return 0;
}

// A file such as `0-3,8`.
class CpuList {
 public:
  explicit CpuList(const Path& file) {
    for (const std::string& range : split(read_system_file(file), ",")) {
      const auto ends = split(range, "-");
      ranges_.emplace_back(parse_int(ends.front()).value_or(0),
                           parse_int(ends.back()).value_or(-1));
    }
  }
  bool holds(int cpu) const {
    return std::ranges::any_of(
        ranges_, [&](const auto& range) { return range.first <= cpu && cpu <= range.second; });
  }

 private:
  std::vector<std::pair<int64_t, int64_t>> ranges_;
};

Path cpu_folder(const Path& root, int cpu) {
  return root / fmt::format("sys/devices/system/cpu/cpu{}", cpu);
}

size_t count_cores(const std::vector<int>& cpus, const Path& root) {
  std::set<std::string> cores;
  for (const int cpu : cpus) {
    const std::string siblings =
        read_system_file(cpu_folder(root, cpu) / "topology/thread_siblings_list");
    cores.insert(siblings.empty() ? std::to_string(cpu) : siblings);
  }
  return cores.size();
}

// Intel's hybrid processors list their fast cores. Elsewhere the efficiency cores are the weakest
// kind, if that is well below the strongest; so a phone keeps its middle cores.
std::vector<int> without_efficiency_cores(const std::vector<int>& cpus, const Path& root) {
  constexpr double well_below = 0.8;
  constexpr double one_kind = 1.1;
  const auto except = [&](const auto& is_slow) {
    std::vector<int> rest = cpus;
    std::erase_if(rest, is_slow);
    return rest;
  };
  const CpuList performance(root / "sys/devices/cpu_core/cpus");
  if (auto fast = except([&](int cpu) { return !performance.holds(cpu); }); !fast.empty())
    return fast;
  for (const char* file : {"cpu_capacity", "cpufreq/cpuinfo_max_freq"}) {
    const auto strength = [&](int cpu) {
      return read_number(cpu_folder(root, cpu) / file).value_or(0);
    };
    const auto [weakest, strongest] = std::ranges::minmax(map_list(cpus, strength));
    if (weakest > 0 && weakest < well_below * strongest)
      return except([&](int cpu) { return strength(cpu) < one_kind * weakest; });
  }
  return cpus;
}

}  // namespace

std::vector<int> allowed_cpus() {
  std::vector<int> cpus;
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) != 0) return {0};
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

void move_to_cpu(int cpu) {
  cpu_set_t allowed;
  if (cpu < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0 || !CPU_ISSET(cpu, &allowed)) {
    return;
  }
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  sched_setaffinity(0, sizeof only, &only);
  sched_setaffinity(0, sizeof allowed, &allowed);
}

double cpu_quota(const Path& root) {
  double least = 0;
  for (const Path& group : control_groups(root, "cpu")) {
    const auto both = split(read_system_file(group / "cpu.max"), " ");
    const bool v2 = both.size() == 2;
    const auto quota = v2 ? parse_double(both[0]) : read_number(group / "cpu.cfs_quota_us");
    const auto period = v2 ? parse_double(both[1]) : read_number(group / "cpu.cfs_period_us");
    if (quota > 0 && period > 0 && (least == 0 || *quota / *period < least))
      least = *quota / *period;
  }
  return least;
}

Seconds throttled_time(const Path& root) {
  Seconds total{};
  for (const Path& group : control_groups(root, "cpu")) {
    const std::string counts = read_system_file(group / "cpu.stat");
    total += Seconds(labelled_number(counts, "throttled_usec ") / 1e6 +
                     labelled_number(counts, "throttled_time ") / 1e9);
  }
  return total;
}

int default_threads(const std::vector<int>& cpus, const Path& root) {
  const std::vector<int> fast = without_efficiency_cores(cpus, root);
  size_t cores = 0;
  for (const Path& node : list_folder(root / "sys/devices/system/node")) {
    std::vector<int> local = fast;
    const CpuList list(node / "cpulist");
    std::erase_if(local, [&](int cpu) { return !list.holds(cpu); });
    cores = std::max(cores, count_cores(local, root));
  }
  if (cores == 0) cores = count_cores(fast, root);
  // Rounded down: one thread too many is throttled, and that stalls all the others.
  if (const double quota = cpu_quota(root); quota > 0 && quota < static_cast<double>(cores))
    cores = static_cast<size_t>(quota);
  return std::max(1, static_cast<int>(cores));
}

double available_memory_bytes(const Path& root) {
  double available = memory_field_bytes(read_system_file(root / "proc/meminfo"), "MemAvailable");
  if (available <= 0) available = std::numeric_limits<double>::max();
  for (const Path& group : control_groups(root, "memory")) {
    auto limit = read_number(group / "memory.max");
    if (!limit) limit = read_number(group / "memory.limit_in_bytes");
    if (!limit) continue;
    // The page cache counts as use too, but it gives way.
    const std::string use = read_system_file(group / "memory.stat");
    const double held = labelled_number(use, "anon ") + labelled_number(use, "total_rss ");
    available = std::min(available, *limit - held);
  }
  return std::max(available, 0.0);
}

double memory_field_bytes(std::string_view text, std::string_view name) {
  return labelled_number(text, std::string(name) + ":") * 1024;
}

}  // namespace infermeter
