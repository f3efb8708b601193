#include "held_out.hpp"

#include <fmt/format.h>

#include <array>

#include "predict/sizing.hpp"

namespace infermeter {

std::string backbone_of(const std::string& network) {
  // By the start of the name, where its first letters do not tell.
  constexpr auto backbones = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"mobilenet_v2", "mobilenet_v2"},
      {"mobilenetv2", "mobilenet_v2"},
      {"mobilenet_v3", "mobilenet_v3"},
      {"efficientnet", "efficientnet"},
      {"nanodet", "shufflenet"},
      {"yolo-fastestv2", "shufflenet"},
      {"FastestDet", "shufflenet"},
      {"wide_resnet", "resnet"},
      {"seresnet", "resnet"},
      {"res2net", "resnet"},
      {"deit", "vit"},
      {"vision_transformer", "vit"},
  });
  for (const auto& [start, backbone] : backbones) {
    if (network.starts_with(start)) return std::string(backbone);
  }
  return network.substr(0, network.find_first_of("0123456789_-"));
}

SizedModel sized_graph(const Path& file, int64_t batch) {
  return size_source(open_graph(file.string()).source, {}, batch).sized;
}

HeldOutCall predict_call(const DeviceProfile& profile, const Setting& setting, Plans& plans,
                         std::string network, double ms) {
  Record record;
  Predictor(profile, setting).predict(plans, record);
  HeldOutCall call{.profile = profile.name,
                   .device = setting.device,
                   .precision = setting.precision,
                   .network = std::move(network),
                   .ms = ms,
                   .prediction = record.prediction.value()};
  for (const KernelRow& kernel : record.kernels) call.flops += kernel.flops.value_or(0);
  return call;
}

std::string write_held_out(const std::vector<HeldOutCall>& calls) {
  std::string text = "profile,device,precision,family,network,batch,flops,ms,predicted,low,high\n";
  for (const auto& [profile, device, precision, network, batch, ms, flops, prediction] : calls) {
    text += fmt::format("{},{},{},{},{},{},{},{},{:.5g},{:.5g},{:.5g}\n", profile, device,
                        precision, backbone_of(network), network, batch, flops, ms, prediction.ms,
                        prediction.interval.low, prediction.interval.high);
  }
  return text;
}

}  // namespace infermeter
