#include "backends/onnxruntime/profiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backends/onnxruntime/artifact.hpp"
#include "backends/onnxruntime/trace.hpp"
#include "base/error.hpp"

namespace infermeter {
namespace {

// The others may only launch their work.
bool returns_when_done(const Provider& provider) {
  constexpr std::array known = {"CPU", "Xnnpack", "Dnnl", "ACL", "ArmNN", "OpenVINO"};
  return std::ranges::any_of(known,
                             [&](const char* name) { return provider.name.starts_with(name); });
}

}  // namespace

Profiler::Profiler(const Provider& provider, const SessionConfig& config,
                   Ort::SessionOptions& options)
    : recorder_(provider.api == GpuApi::cuda ? record_activity(config) : nullptr),
      has_times_(recorder_ || (!provider.plugin && returns_when_done(provider))) {
  if (config.needs_times && !has_times_) {
    throw UnsupportedError(fmt::format(
        "on {}, ONNX Runtime shows only how long each kernel takes to launch; use `bench`",
        config.device));
  }
  options.EnableProfiling(scratch_.new_path("").c_str());
}

std::vector<Kernel> Profiler::finish(Ort::Session& session, const OnnxRuntime& runtime,
                                     const SessionConfig& config) {
  const ScratchFile trace(session.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get());
  // The trace has no attributes, and the optimiser makes such nodes out of others.
  Path optimised;
  const auto graph_file = [&] {
    if (optimised.empty())
      save_optimised_graph(runtime, config, optimised = scratch_.new_path(".onnx"));
    return optimised.string();
  };
  const TraceActivity activity{static_cast<int64_t>(session.GetProfilingStartTimeNs()),
                               recorder_ ? recorder_->take() : std::vector<DeviceWork>()};
  std::vector<Kernel> kernels =
      kernels_in_trace(map_file(trace.path()).view(), graph_file, recorder_ ? &activity : nullptr);
  if (!has_times_) {
    for (Kernel& kernel : kernels) kernel.ms = 0;
  }
  return kernels;
}

}  // namespace infermeter
