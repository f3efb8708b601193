#include "backends/tensorrt/module/engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

using namespace nvinfer1;

constexpr auto element_types = std::to_array<std::pair<DataType, ElementType>>({
    {DataType::kBOOL, ElementType::boolean},
    {DataType::kHALF, ElementType::float16},
    {DataType::kBF16, ElementType::bfloat16},
    {DataType::kFLOAT, ElementType::float32},
    {DataType::kINT8, ElementType::int8},
    {DataType::kINT32, ElementType::int32},
    {DataType::kINT64, ElementType::int64},
    {DataType::kUINT8, ElementType::uint8},
});

Port read_port(const ICudaEngine& engine, const char* name) {
  const auto refuse = [&](std::string_view fault) {
    return UnsupportedError(fmt::format("the engine's tensor {} {}; build the engine without that",
                                        quote(name), fault));
  };
  if (engine.getTensorLocation(name) != TensorLocation::kDEVICE) {
    throw refuse("is a shape tensor, kept on the host");
  }
  for (int32_t profile = 0; profile < engine.getNbOptimizationProfiles(); ++profile) {
    if (engine.getTensorFormat(name, profile) != TensorFormat::kLINEAR) {
      throw refuse("has a format other than row-major");
    }
  }
  const auto* type = std::ranges::find(element_types, engine.getTensorDataType(name),
                                       [](const auto& t) { return t.first; });
  if (type == element_types.end()) throw refuse("has an 8-bit float type or a 4-bit type");
  return {name, type->second, shape_of(engine.getTensorShape(name))};
}

SizeRange read_range(const ICudaEngine& engine, const Port& input, int32_t profile) {
  if (is_known(input.shape)) return {input.shape, input.shape};
  const char* name = input.name.c_str();
  return {shape_of(engine.getProfileShape(name, profile, OptProfileSelector::kMIN)),
          shape_of(engine.getProfileShape(name, profile, OptProfileSelector::kMAX))};
}

}  // namespace

Engine read_engine(const Library& nvinfer, TensorRtLog& log, const Path& file) {
  auto* make_runtime =
      nvinfer.function<decltype(createInferRuntime_INTERNAL)>("createInferRuntime_INTERNAL");
  Engine loaded;
  loaded.runtime = log.own(
      static_cast<IRuntime*>(make_runtime(static_cast<ILogger*>(&log), NV_TENSORRT_VERSION)),
      "start");
  const Blob bytes = map_file(file);
  const std::string_view plan = engine_in(bytes.view());
  loaded.engine.reset(loaded.runtime->deserializeCudaEngine(plan.data(), plan.size()));
  if (!loaded.engine) {
    throw RunError(fmt::format(
        "{} is damaged, or was built for another GPU or TensorRT ({}); compile the model again",
        quote(file.string()), log.take()));
  }

  const ICudaEngine& engine = *loaded.engine;
  loaded.profiles.resize(std::max(engine.getNbOptimizationProfiles(), 1));
  for (int32_t i = 0; i < engine.getNbIOTensors(); ++i) {
    Port port = read_port(engine, engine.getIOTensorName(i));
    if (engine.getTensorIOMode(port.name.c_str()) == TensorIOMode::kOUTPUT) {
      loaded.signature.outputs.push_back(std::move(port));
      continue;
    }
    for (int32_t profile = 0; profile < std::ssize(loaded.profiles); ++profile) {
      loaded.profiles[profile][port.name] = read_range(engine, port, profile);
    }
    port.shape = shape_in_profiles(loaded.profiles, port.name);
    loaded.signature.inputs.push_back(std::move(port));
  }
  return loaded;
}

}  // namespace infermeter
