#include "cli/flags.hpp"
#include "cli/values.hpp"

namespace infermeter {
namespace {

constexpr int64_t most_gpus = 1024;
constexpr int64_t most_trials = 1'000'000;

}  // namespace

FlagGroup gpu_flags(GpuSettings& gpu) {
  return {"GPUs",
          {{"--gpu", "N", "Which GPU to use, counted from 0", count_into(gpu.index, 0, most_gpus)},
           {"--transfers", "timed|excluded",
            "Whether a call copies to and from the host (default: excluded)",
            [&](Text text) {
              gpu.time_transfers = read_choice("--transfers", text, "timed,excluded") == "timed";
              gpu.transfers_given = true;
            }},
           {"--pageable", "", "Copy from ordinary host memory, not pinned",
            [&](Text) { gpu.pinned = false; }},
           {"--cuda-graph", "", "Replay each call as a CUDA graph", turn_on(gpu.cuda_graph)},
           {"--tf32", "", "Let fp32 products round to TF32", turn_on(gpu.tf32)},
           {"--channels-last", "", "Have ONNX Runtime on cuda convolve in the NHWC layout",
            turn_on(gpu.channels_last)}}};
}

FlagGroup compiler_flags(SweepOptions& sweep, RuntimesSettings& runtimes) {
  const auto take_trials = [&](Text text) {
    set_option(runtimes.runtimes["tvm"], "trials",
               std::to_string(read_count(text, 0, most_trials)));
  };
  const auto take_database = [&](Text folder) {
    set_option(runtimes.runtimes["tvm"], "database", std::filesystem::absolute(folder));
  };
  return {"Compilers",
          {{"--optimization", "LEVEL",
            "How far the runtime optimises the graph: none, basic, extended or all (the default)",
            choice_into(sweep.optimization, "--optimization", optimization_levels)},
           {"--tune-trials", "N",
            "The trials that TVM may spend on tuning kernels (default: 0, untuned)", take_trials},
           {"--tune-database", "DIR", "Where TVM keeps its tuning records, and reuses them",
            take_database}}};
}

FlagGroup cache_flags(CacheSettings& cache) {
  return {"Cache (of compiled models)",
          {{"--cache-dir", "DIR",
            "The cache's folder (default: $INFERMETER_CACHE, or ~/.cache/infermeter)",
            into(cache.folder)},
           {"--cache-limit", "SIZE", "The most that the cache may hold (default: 5G)",
            into(cache.limit_bytes, read_bytes)},
           {"--no-cache", "", "Neither read nor write the cache",
            [&](Text) { cache.enabled = false; }}}};
}

}  // namespace infermeter
