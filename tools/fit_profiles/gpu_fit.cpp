#include "gpu_fit.hpp"

#include <set>

#include "base/lists.hpp"
#include "commands/calibrate/timed_models.hpp"
#include "kernels/tags.hpp"
#include "predict/launch_fit.hpp"
#include "published_table.hpp"

namespace infermeter {
namespace {

// The times were taken with the batch left open, so the arithmetic on shapes ran in every call.
Setting blank_setting() {
  return {.backend = "ort",
          .runtime_version = "1.32.0",
          .device = "cuda",
          .int8 = Int8Kernels::integer_only,
          .fixes_shapes = false,
          .has_context = false,
          .has_device_times = true,
          .reference_ms = 1};
}

// The runtime names a fused node by adding to the name of one that went into it.
std::string tagged_name(const std::string& name, const Graph& plain, const Graph& tagged) {
  std::string best = name;
  size_t longest = 0;
  for (size_t index = 0; index < plain.nodes.size(); ++index) {
    const std::string& own = plain.nodes[index].name;
    if (own.size() <= longest || !name.starts_with(own)) continue;
    longest = own.size();
    best = tagged.nodes[index].name + name.substr(longest);
  }
  return best;
}

class GpuFitter {
 public:
  explicit GpuFitter(const Path& folder) {
    Table models(folder / "h100_models.csv");
    models.pad_rows();
    const Table nodes(folder / "h100_nodes.csv");
    std::map<std::pair<std::string, double>, std::vector<Kernel>> kernels;
    for (const CsvRow& row : nodes.body()) {
      kernels[{nodes.cell(row, "model"), nodes.number(row, "batch")}].push_back(
          {.name = nodes.cell(row, "node"),
           .op = nodes.cell(row, "op"),
           .ms = nodes.number(row, "device_us") / 1000,
           .launches = nodes.number(row, "launches")});
    }
    for (const CsvRow& row : models.body()) {
      const std::string& name = models.cell(row, "model");
      Timing timing{
          kernels[{name, models.number(row, "batch")}], {1, 1}, models.number(row, "ms"), {1, 1}};
      if (timing.kernels.empty()) models.refuse(row, "h100_nodes.csv has no nodes for it");
      batches_.push_back(std::lround(models.number(row, "batch")));
      const SizedModel plain = sized_graph(folder / (name + ".onnx"), batches_.back());
      SizedModel tagged = size_model(with_tagged_names(plain.model), plain.inputs);
      for (Kernel& kernel : timing.kernels)
        kernel.name = tagged_name(kernel.name, plain.model.graph, tagged.model.graph);
      timed_.emplace_back(name, std::move(tagged), std::move(timing), blank_setting());
    }
  }

  DeviceProfile fit() const {
    DeviceProfile profile = profile_without("");
    Setting& setting = profile.settings.front();
    setting.validation = validation_of(predict_each_family(), "");
    return profile;
  }

  std::vector<HeldOutCall> hold_out() const {
    std::vector<HeldOutCall> calls = predict_each_family();
    for (HeldOutCall& call : calls) {
      const Interval factors = validation_of(calls, backbone_of(call.network)).factors;
      call.prediction.interval = {call.prediction.ms * factors.low,
                                  call.prediction.ms * factors.high};
    }
    return calls;
  }

 private:
  static Validation validation_of(std::vector<HeldOutCall> calls, const std::string& left_out) {
    std::erase_if(calls, [&](const auto& call) { return backbone_of(call.network) == left_out; });
    Validation validation =
        validate(map_list(calls, [](const HeldOutCall& call) { return call.prediction.ms; }),
                 map_list(calls, &HeldOutCall::ms), map_list(calls, &HeldOutCall::flops));
    validation.basis = "whole models, one family left out at a time";
    return validation;
  }

  DeviceProfile profile_without(const std::string& family) const {
    std::vector<const TimedModel*> kept;
    std::set<std::string> networks;
    for (const TimedModel& timed : timed_) {
      if (backbone_of(timed.name) == family) continue;
      kept.push_back(&timed);
      networks.insert(timed.name);
    }
    Setting setting = blank_setting();
    setting.scope = fmt::format("{} image networks at batches of up to {}, with TF32 off",
                                networks.size(), std::ranges::max(batches_));
    setting.rules = learn_rules(kept);
    const auto table =
        map_list(kept, [&](const auto* timed) { return sample_of(*timed, setting); });
    setting.fit = fit_kernels(map_list(table, [](const Sample& sample) { return &sample; }));
    setting.fit.whole = fit_launch_step(table);
    setting.reference_ms = 0;
    return {.name = "h100-ort-cuda",
            .device = "NVIDIA H100 80GB HBM3, beside a 16-core Xeon",
            .origin = "fitted on times that infermeter's authors measured",
            .settings = {setting}};
  }

  std::vector<HeldOutCall> predict_each_family() const {
    std::map<std::string, DeviceProfile> profiles;
    std::vector<HeldOutCall> calls;
    for (size_t index = 0; index < timed_.size(); ++index) {
      const TimedModel& timed = timed_[index];
      const std::string family = backbone_of(timed.name);
      if (!profiles.contains(family)) profiles[family] = profile_without(family);
      const DeviceProfile& profile = profiles[family];
      Plans plans(timed.sized);
      calls.push_back(predict_call(profile, profile.settings.front(), plans, timed.name,
                                   timed.timing.whole_ms.value()));
      calls.back().batch = batches_[index];
    }
    return calls;
  }

  TimedModels timed_;
  std::vector<int64_t> batches_;
};

}  // namespace

DeviceProfile fit_gpu(const Path& folder) { return GpuFitter(folder).fit(); }

std::vector<HeldOutCall> hold_out_gpu(const Path& folder) { return GpuFitter(folder).hold_out(); }

}  // namespace infermeter
