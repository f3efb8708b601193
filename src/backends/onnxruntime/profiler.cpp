#include "backends/onnxruntime/profiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "backends/onnxruntime/artifact.hpp"
#include "backends/onnxruntime/trace.hpp"
#include "base/error.hpp"
#include "graph/core/graph.hpp"

namespace infermeter {
namespace {

// The others may only launch their work.
bool returns_when_done(const Provider& provider) {
  constexpr std::array known = {"CPU", "Xnnpack", "Dnnl", "ACL", "ArmNN", "OpenVINO"};
  return std::ranges::any_of(known,
                             [&](const char* name) { return provider.name.starts_with(name); });
}

// The trace makes up a name for a node that has none, so that one is known only if all agree.
std::optional<int64_t> accuracy_level_in(const Model& model, const std::string& name) {
  std::set<int64_t> named;
  std::set<int64_t> unnamed;
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (node.op != "MatMulNBits") continue;
      const auto level = node.get<int64_t>("accuracy_level", 0);
      if (node.name == name) named.insert(level);
      if (node.name.empty()) unnamed.insert(level);
    }
  });
  const std::set<int64_t>& levels = named.empty() ? unnamed : named;
  return levels.size() == 1 ? std::optional(*levels.begin()) : std::nullopt;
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
  std::optional<Model> optimised;
  const TraceActivity activity{static_cast<int64_t>(session.GetProfilingStartTimeNs()),
                               recorder_ ? recorder_->take() : std::vector<DeviceWork>()};
  std::vector<Kernel> kernels = kernels_in_trace(
      map_file(trace.path()).view(),
      [&](const std::string& node) {
        if (!optimised) optimised = optimised_model(runtime, config, scratch_);
        return accuracy_level_in(*optimised, node);
      },
      recorder_ ? &activity : nullptr);
  if (!has_times_) {
    for (Kernel& kernel : kernels) kernel.ms = 0;
  }
  return kernels;
}

}  // namespace infermeter
