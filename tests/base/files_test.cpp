#include "base/host.hpp"
#include "base/scratch.hpp"
#include "base/writing.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

void put(const Path& path, std::string_view text) {
  std::filesystem::create_directories(path.parent_path());
  write_file(path, text);
}

}  // namespace

TEST(AtomicFile, LeavesTheOldFileUntilItCommits) {
  const Scratch scratch;
  const Path path = scratch.folder() / "out/result";
  put(path, "old");
  AtomicFile(path).write("half");
  EXPECT_EQ(map_file(path).view(), "old");
  EXPECT_EQ(list_folder(path.parent_path()).size(), 1);
}

TEST(AtomicFile, MakesTheFileThatALinkLacks) {
  const Scratch scratch;
  std::filesystem::create_symlink("real", scratch.folder() / "link");
  write_file(scratch.folder() / "link", "new");
  EXPECT_EQ(map_file(scratch.folder() / "real").view(), "new");
}

TEST(AtomicFile, OnlyAnAbandonedDraftIsRemoved) {
  const Scratch scratch;
  const Path abandoned = scratch.folder() / ".infermeter-1-1.tmp";
  put(abandoned, "half");
  AtomicFile live(scratch.folder() / "live");
  check_writable(scratch.folder() / "other");
  EXPECT_FALSE(std::filesystem::exists(abandoned));
  EXPECT_NO_THROW(live.commit());
}

TEST(FileGroup, PutsTheOldFilesBackWhenOneCannotBeReplaced) {
  const Scratch scratch;
  const Path folder = scratch.folder() / "out";
  put(folder / "weights", "old");
  {
    FileGroup files;
    for (const char* name : {"weights", "new", "graph"}) files.add(folder / name).write("new");
    std::filesystem::create_directory(folder / "graph");
    EXPECT_THROW(files.commit(), RunError);
  }
  EXPECT_EQ(map_file(folder / "weights").view(), "old");
  EXPECT_EQ(list_folder(folder), (std::vector{folder / "graph", folder / "weights"}));
}

TEST(PathLock, MakesASecondHolderWait) {
  const Scratch scratch;
  const Path path = scratch.folder() / "profile";
  std::optional<PathLock> first(path);
  const PathLock second(path, [&] { first.reset(); });
  EXPECT_FALSE(first);
}

TEST(AtomicFile, WritesThroughALink) {
  const Scratch scratch;
  put(scratch.folder() / "real", "old");
  std::filesystem::create_symlink("real", scratch.folder() / "link");
  write_file(scratch.folder() / "link", "new");
  EXPECT_EQ(map_file(scratch.folder() / "real").view(), "new");
}

TEST(Scratch, LeavesALiveNeighbourAlone) {
  const Scratch first;
  const Scratch second;
  EXPECT_TRUE(std::filesystem::exists(first.folder()));
}

// A pool must not be sized for cores that the process cannot use.
TEST(Host, DefaultThreadsFollowTheTightestQuotaAboveTheGroup) {
  const Scratch root;
  put(root.folder() / "proc/self/cgroup", "0::/pods/one\n");
  put(root.folder() / "sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
  EXPECT_EQ(default_threads({0, 1, 2, 3}, root.folder()), 4);
  put(root.folder() / "sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  EXPECT_EQ(default_threads({0, 1, 2, 3}, root.folder()), 2);
  EXPECT_EQ(default_threads({3}, root.folder()), 1);
}

TEST(Host, DefaultThreadsFollowAVersionOneQuota) {
  const Scratch root;
  put(root.folder() / "proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/job\n");
  put(root.folder() / "sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "50000\n");
  put(root.folder() / "sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(default_threads({0, 1, 2, 3}, root.folder()), 1);
}

TEST(Host, HyperThreadsCountOnce) {
  const Scratch root;
  for (const char* cpu : {"cpu0", "cpu2"}) {
    put(root.folder() / "sys/devices/system/cpu" / cpu / "topology/thread_siblings_list", "0,2\n");
  }
  EXPECT_EQ(default_threads({0, 1, 2}, root.folder()), 2);
}

TEST(Host, DefaultThreadsStayOnTheLargestNode) {
  const Scratch root;
  put(root.folder() / "sys/devices/system/node/node0/cpulist", "0-1,4\n");
  put(root.folder() / "sys/devices/system/node/node1/cpulist", "2-3,5\n");
  put(root.folder() / "sys/devices/system/node/node2/cpulist", "\n");
  EXPECT_EQ(default_threads({0, 1, 2, 3, 4, 5}, root.folder()), 3);
  EXPECT_EQ(default_threads({0, 2, 5}, root.folder()), 2);
}

TEST(Host, EfficiencyCoresCountOnlyWhereThereAreNoOthers) {
  const Scratch root;
  put(root.folder() / "sys/devices/cpu_core/cpus", "0-1\n");
  EXPECT_EQ(default_threads({0, 1, 2, 3, 4}, root.folder()), 2);
  EXPECT_EQ(default_threads({2, 3, 4}, root.folder()), 3);
}

TEST(Host, OnlyTheWeakestKindOfCoreIsLeftOut) {
  const auto threads = [](const char* file, const std::vector<int>& strengths) {
    const Scratch root;
    std::vector<int> cpus;
    for (const int strength : strengths) {
      const std::string cpu = "cpu" + std::to_string(cpus.emplace_back(cpus.size()));
      put(root.folder() / "sys/devices/system/cpu" / cpu / file, std::to_string(strength));
    }
    return default_threads(cpus, root.folder());
  };
  EXPECT_EQ(threads("cpu_capacity", {260, 260, 700, 700, 1024}), 3);
  EXPECT_EQ(threads("cpufreq/cpuinfo_max_freq", {5100, 5000, 3300, 3300}), 2);
  EXPECT_EQ(threads("cpufreq/cpuinfo_max_freq", {5100, 4900, 4900}), 3);
}

TEST(Host, ThrottledTimeIsReadInBothVersions) {
  const Scratch root;
  put(root.folder() / "proc/self/cgroup", "0::/\n");
  put(root.folder() / "sys/fs/cgroup/cpu.stat", "nr_throttled 7\nthrottled_usec 1500000\n");
  EXPECT_EQ(throttled_time(root.folder()), Seconds(1.5));
  put(root.folder() / "proc/self/cgroup", "2:cpu,cpuacct:/\n");
  put(root.folder() / "sys/fs/cgroup/cpu/cpu.stat", "throttled_time 250000000\n");
  EXPECT_EQ(throttled_time(root.folder()), Seconds(0.25));
}

TEST(Host, AvailableMemoryFollowsTheGroupsLimit) {
  const Scratch root;
  put(root.folder() / "proc/meminfo", "MemTotal: 900 kB\nMemAvailable:   800 kB\n");
  put(root.folder() / "proc/self/cgroup", "0::/\n");
  EXPECT_EQ(available_memory_bytes(root.folder()), 800 * 1024);
  put(root.folder() / "sys/fs/cgroup/memory.max", "5000\n");
  put(root.folder() / "sys/fs/cgroup/memory.stat", "anon 1000\nfile 3000\nanon_thp 500\n");
  EXPECT_EQ(available_memory_bytes(root.folder()), 4000);
}

}  // namespace infermeter
