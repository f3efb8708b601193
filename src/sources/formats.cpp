#include "sources/formats.hpp"

#include <algorithm>
#include <array>

#include "sources/op/op_spec.hpp"
#include "sources/openvino/ir_file.hpp"
#include "sources/paddle/paddle_file.hpp"
#include "sources/zoo/zoo.hpp"

namespace infermeter {
namespace {

ModelFile build_named(Model (*build)(std::string_view), const std::string& name) {
  return {build(name.substr(name.find(':') + 1))};
}

// The first that claims a name has it.
constexpr auto model_formats = std::to_array<ModelFormat>({
    {.claims = [](const Path& name) { return name.native().starts_with("zoo:"); },
     .read = [](const Path& name) { return build_named(build_zoo_model, name); },
     .read_graph = [](const Path& name) { return build_named(build_zoo_graph, name); },
     .is_file = false},
    {.claims = [](const Path& name) { return name.native().starts_with("op:"); },
     .read = [](const Path& name) { return build_named(build_operator_model, name); },
     .is_file = false,
     .is_operator = true},
    {.claims = is_paddle_path,
     .read = load_paddle,
     .name = "paddle",
     .title = "Paddle",
     .conversion_advice = paddle_conversion_advice,
     .obstacle = paddle_obstacle},
    {.claims = is_ir_path,
     .read = load_ir,
     .name = "openvino_ir",
     .title = "OpenVINO",
     .conversion_advice = ir_conversion_advice,
     .obstacle = ir_obstacle,
     .is_native = true},
    {.claims = [](const Path&) { return true; }, .read = load_onnx},
});

}  // namespace

const ModelFormat& format_of(const std::string& name) {
  return *std::ranges::find_if(model_formats,
                               [&](const ModelFormat& format) { return format.claims(name); });
}

}  // namespace infermeter
