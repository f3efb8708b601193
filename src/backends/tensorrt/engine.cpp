#include "backends/tensorrt/engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter::trt {
namespace {

constexpr auto element_types = std::to_array<std::pair<DataType, ElementType>>({
    {DataType::boolean, ElementType::boolean},
    {DataType::float16, ElementType::float16},
    {DataType::bfloat16, ElementType::bfloat16},
    {DataType::float32, ElementType::float32},
    {DataType::int8, ElementType::int8},
    {DataType::int32, ElementType::int32},
    {DataType::int64, ElementType::int64},
    {DataType::uint8, ElementType::uint8},
});

Port read_port(const Api& api, Engine& engine, const char* name) {
  const auto refuse = [&](std::string_view fault) {
    return UnsupportedError(fmt::format("the engine's tensor {} {}; build the engine without that",
                                        quote(name), fault));
  };
  if (api.call(engine, Engine::tensor_location, name) != Location::device) {
    throw refuse("is a shape tensor, kept on the host");
  }
  for (int32_t profile = 0; profile < api.call(engine, Engine::profile_count); ++profile) {
    if (api.call(engine, Engine::tensor_format, name, profile) != Format::linear) {
      throw refuse("has a format other than row-major");
    }
  }
  const auto* type = std::ranges::find(element_types, api.call(engine, Engine::tensor_type, name),
                                       [](const auto& t) { return t.first; });
  if (type == element_types.end()) throw refuse("has an 8-bit float type or a 4-bit type");
  return {name, type->second, shape_of(api.call(engine, Engine::tensor_shape, name))};
}

SizeRange read_range(const Api& api, Engine& engine, const Port& input, int32_t profile) {
  if (is_known(input.shape)) return {input.shape, input.shape};
  const auto shape_at = [&](Bound bound) {
    return shape_of(api.call(engine, Engine::profile_shape, input.name.c_str(), profile, bound));
  };
  return {shape_at(Bound::least), shape_at(Bound::most)};
}

}  // namespace

LoadedEngine read_engine(Api& api, const Path& file) {
  LoadedEngine loaded{.runtime = api.create_runtime()};
  const Blob bytes = map_file(file);
  const std::string_view plan = engine_in(bytes.view());
  Engine* made = api.call(*loaded.runtime, Runtime::deserialize, plan.data(), plan.size());
  if (made == nullptr) {
    throw RunError(fmt::format(
        "{} is damaged, or was built for another GPU or TensorRT ({}); compile the model again",
        quote(file.string()), api.take_errors()));
  }
  loaded.engine = api.own(made, "load the engine");

  Engine& engine = *loaded.engine;
  loaded.profiles.resize(std::max(api.call(engine, Engine::profile_count), 1));
  for (int32_t i = 0; i < api.call(engine, Engine::tensor_count); ++i) {
    Port port = read_port(api, engine, api.call(engine, Engine::tensor_name, i));
    if (api.call(engine, Engine::tensor_mode, port.name.c_str()) == IoMode::output) {
      loaded.signature.outputs.push_back(std::move(port));
      continue;
    }
    for (int32_t profile = 0; profile < std::ssize(loaded.profiles); ++profile) {
      loaded.profiles[profile][port.name] = read_range(api, engine, port, profile);
    }
    port.shape = shape_in_profiles(loaded.profiles, port.name);
    loaded.signature.inputs.push_back(std::move(port));
  }
  return loaded;
}

}  // namespace infermeter::trt
