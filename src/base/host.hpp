#pragma once

#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace infermeter {

/// The logical processors that this process may run on.
std::vector<int> allowed_cpus();

/// Moves the calling thread to one of its allowed processors, and leaves it free to move on.
void move_to_cpu(int cpu);

// `root` stands for `/`; tests hand in a folder that holds their own /proc and /sys.

/// The processors' worth of time that this process's control groups (v1 or v2) allow; 0 for no
/// limit.
double cpu_quota(const Path& root = "/");
/// How long that quota has held the group's processes back so far.
Seconds throttled_time(const Path& root = "/");
/// One thread for each physical core among `cpus`, within that quota. A call waits for its slowest
/// thread, so efficiency cores are left out, and so are all NUMA nodes but the largest.
int default_threads(const std::vector<int>& cpus, const Path& root = "/");
/// The memory that can be taken without swapping or passing a control group's limit.
double available_memory_bytes(const Path& root = "/");

/// A `Name: 123 kB` field of /proc/meminfo or /proc/PID/status; 0 when it is missing.
double memory_field_bytes(std::string_view text, std::string_view name);

}  // namespace infermeter
