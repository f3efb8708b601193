#include "sources/zoo/zoo.hpp"

#include <array>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "sources/zoo/families.hpp"

namespace infermeter {
namespace {

struct Entry {
  std::string_view name;
  void (*build)(GraphBuilder&);
};

constexpr auto entries = std::to_array<Entry>({
    {"mobilenet_v2", build_mobilenet_v2},
    {"resnet18", build_resnet18},
    {"resnet50", build_resnet50},
    {"densenet121", build_densenet121},
    {"bert", build_bert},
    {"onenet", build_onenet},
    {"densenet121_can", build_densenet121_can},
});

const Entry& entry_named(std::string_view name) {
  for (const Entry& entry : entries) {
    if (entry.name == name) return entry;
  }
  throw InputError("there is no built-in model " + quote(name) +
                   "; choose from zoo:" + join(zoo_names(), ", zoo:"));
}

}  // namespace

std::vector<std::string> zoo_names() {
  return map_list(entries, [](const Entry& entry) { return std::string(entry.name); });
}

Model build_zoo_model(std::string_view name) {
  GraphBuilder builder{std::string(name)};
  entry_named(name).build(builder);
  return builder.finish();
}

Model build_zoo_graph(std::string_view name) {
  GraphBuilder builder{std::string(name)};
  builder.leave_weights_hollow();
  entry_named(name).build(builder);
  return builder.finish();
}

}  // namespace infermeter
