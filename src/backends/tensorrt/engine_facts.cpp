#include "backends/tensorrt/engine_facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr std::string_view name_lead = "infermeter ";

// Releases write `Half`, or `Row major linear FP16 format`. A word comes before any that it holds.
constexpr auto type_words = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"int8", "int8"},
    {"bf16", "bf16"},
    {"bfloat16", "bf16"},
    {"fp16", "fp16"},
    {"half", "fp16"},
    {"fp32", "fp32"},
    {"float", "fp32"},
});

std::string text_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

// A layer computes in the type that it reads; it may write a wider one.
std::string precision_of(const Json& layer) {
  const auto inputs = layer.find("Inputs");
  if (inputs == layer.end() || inputs->empty()) return "";
  const std::string type =
      lower(text_at(inputs->front(), "Format/Datatype") + text_at(inputs->front(), "Datatype"));
  for (const auto& [word, precision] : type_words) {
    if (contains(type, word)) return std::string(precision);
  }
  return "";
}

bool allows(const SizeRange& range, const Shape& shape) {
  return std::ranges::equal(range.least, shape, std::less_equal{}) &&
         std::ranges::equal(shape, range.most, std::less_equal{});
}

std::string format_range(const SizeRange& range) {
  const std::string least = format_shape(range.least);
  return range.least == range.most ? least : least + " to " + format_shape(range.most);
}

}  // namespace

std::string_view engine_in(std::string_view file) {
  uint32_t length = 0;
  if (file.size() <= sizeof length || file[sizeof length] != '{') return file;
  std::memcpy(&length, file.data(), sizeof length);
  const size_t end = sizeof length + length;
  return end < file.size() && file[end - 1] == '}' ? file.substr(end) : file;
}

std::string engine_name(const SessionConfig& config) {
  const bool tf32 = config.gpu.tf32 && config.precision == Precision::fp32;
  return std::string(name_lead).append(name_of(tf32 ? Precision::tf32 : config.precision));
}

std::string precision_in_name(std::string_view name) {
  return name.starts_with(name_lead) ? printable(name.substr(name_lead.size())) : "unknown";
}

void describe_layers(std::string_view inspection, std::vector<Kernel>& kernels) {
  const Json engine = Json::parse(inspection, nullptr, false);
  const auto layers = engine.find("Layers");
  if (layers == engine.end()) return;
  std::map<std::string, const Json*> by_name;
  for (const Json& layer : *layers) by_name[text_at(layer, "Name")] = &layer;
  for (Kernel& kernel : kernels) {
    const auto layer = by_name.find(kernel.name);
    if (layer == by_name.end()) continue;
    kernel.op = text_at(*layer->second, "LayerType");
    kernel.precision = precision_of(*layer->second);
  }
}

Shape shape_in_profiles(const std::vector<ShapeProfile>& profiles, const std::string& input) {
  Shape shape = profiles.front().at(input).least;
  for (const ShapeProfile& profile : profiles) {
    const SizeRange& range = profile.at(input);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (range.least[axis] != shape[axis] || range.most[axis] != shape[axis]) shape[axis] = -1;
    }
  }
  return shape;
}

size_t choose_profile(const std::vector<ShapeProfile>& profiles,
                      const std::map<std::string, Shape>& shapes) {
  std::vector<std::string> objections;
  for (const ShapeProfile& profile : profiles) {
    const auto misfit = std::ranges::find_if(
        shapes, [&](const auto& input) { return !allows(profile.at(input.first), input.second); });
    if (misfit == shapes.end()) return objections.size();
    objections.push_back(fmt::format("{} as {}, not {}", quote(misfit->first),
                                     format_range(profile.at(misfit->first)),
                                     format_shape(misfit->second)));
  }
  throw RunError(fmt::format("the engine takes input {}; pass --shape or --batch to suit it",
                             join(objections, ", or ")));
}

}  // namespace infermeter
