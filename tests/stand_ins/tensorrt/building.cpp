// The builder and the ONNX parser.

#include <algorithm>
#include <deque>

#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "stand_ins/tensorrt/object.hpp"
#include "stand_ins/tensorrt/plan.hpp"

namespace infermeter::stand_in {
namespace {

struct FakeMemory : Object<FakeMemory, trt::HostMemory> {
  static constexpr auto kind = "HostMemory";
  static void define() {
    method("data", data, [](FakeMemory& self) { return self.bytes.data(); });
    method("size", size, [](FakeMemory& self) { return self.bytes.size(); });
  }

  std::string bytes;
};

struct FakeTensor : Object<FakeTensor, trt::Tensor> {
  static constexpr auto kind = "Tensor";
  static void define() {
    method("name", name, [](FakeTensor& self) { return self.value.name.c_str(); });
    method("dimensions", dimensions,
           [](FakeTensor& self) { return to_dims(declared_shape(self.value)); });
    method("is_shape_tensor", is_shape_tensor,
           [](FakeTensor& self) { return self.value.name == "shape_tensor"; });
  }

  ValueInfo value;
};

struct FakeNetwork : Object<FakeNetwork, trt::Network> {
  static constexpr auto kind = "Network";
  static void define() {
    method("input_count", input_count,
           [](FakeNetwork& self) { return static_cast<int32_t>(self.inputs.size()); });
    method("input", input, [](FakeNetwork& self, int32_t index) { return &self.inputs.at(index); });
    method("set_name", set_name,
           [](FakeNetwork& self, const char* text) { self.plan.name = text; });
  }

  Plan plan{"Unnamed Network 0"};
  std::deque<FakeTensor> inputs;
};

struct FakeProfile : Object<FakeProfile, trt::Profile> {
  static constexpr auto kind = "Profile";
  static void define() {
    method("set_dimensions", set_dimensions,
           [](FakeProfile& self, const char* input, trt::Bound bound, const trt::Dims& dims) {
             self.ranges[input].at(static_cast<size_t>(bound)) = to_shape(dims);
             return true;
           });
  }

  Ranges ranges;
};

struct FakeConfig : Object<FakeConfig, trt::Config> {
  static constexpr auto kind = "Config";
  static void define() {
    method("add_profile", add_profile, [](FakeConfig& self, trt::Profile* profile) {
      self.profiles.push_back(FakeProfile::of(profile).ranges);
      return static_cast<int32_t>(self.profiles.size()) - 1;
    });
    method("clear_flag", clear_flag, [](auto&&...) {});
    method("set_profiling_verbosity", set_profiling_verbosity, [](auto&&...) {});
    method("set_memory_pool_limit", set_memory_pool_limit, [](auto&&...) {});
    method("set_optimization_level", set_optimization_level, [](auto&&...) {});
  }

  std::vector<Ranges> profiles;
};

struct FakeBuilder : Object<FakeBuilder, trt::Builder> {
  static constexpr auto kind = "Builder";
  static void define() {
    method("create_config", create_config, [](FakeBuilder&) { return new FakeConfig; });
    method("create_network", create_network,
           [](FakeBuilder&, uint32_t) { return new FakeNetwork; });
    method("create_profile", create_profile,
           [](FakeBuilder& self) { return &self.profiles.emplace_back(); });
    method("build", build, [](FakeBuilder& self, trt::Network* network, trt::Config* config) {
      return self.make_plan(FakeNetwork::of(network), FakeConfig::of(config));
    });
  }

  FakeMemory* make_plan(const FakeNetwork& network, const FakeConfig& config) const {
    if (has_fault("build")) {
      log_error(logger, "no kernel suits\nthis GPU");
      return nullptr;
    }
    auto* memory = new FakeMemory;
    memory->bytes =
        serialise({has_fault("name") ? "" : network.plan.name, config.profiles, network.plan.onnx});
    return memory;
  }

  void* logger = nullptr;
  std::deque<FakeProfile> profiles;
};

struct FakeError : Object<FakeError, trt::ParserError> {
  static constexpr auto kind = "ParserError";
  static void define() {
    method("description", description, [](FakeError&) { return "no such operator"; });
    method("node", node, [](FakeError& self) { return self.index; });
    method("node_name", node_name, [](FakeError& self) { return self.refused.name.c_str(); });
    method("node_operator", node_operator, [](FakeError& self) { return self.refused.op.c_str(); });
  }

  int32_t index = 0;
  Node refused;
};

struct FakeParser : Object<FakeParser, trt::Parser> {
  static constexpr auto kind = "Parser";
  static void define() {
    method("parse_file", parse_file,
           [](FakeParser& self, const char* path, trt::Severity) { return self.read(path); });
    method("error_count", error_count,
           [](FakeParser& self) { return static_cast<int32_t>(self.errors.size()); });
    method("error", error, [](FakeParser& self, int32_t index) { return &self.errors.at(index); });
  }

  bool read(const char* path) {
    const ModelFile file = load_onnx(path);
    const Graph& graph = file.model.graph;
    const auto refused = std::ranges::find_if_not(graph.nodes, can_compute);
    if (refused != graph.nodes.end()) {
      errors.emplace_back().refused = *refused;
      errors.back().index = static_cast<int32_t>(refused - graph.nodes.begin());
      return false;
    }
    network->plan.onnx = file.bytes;
    for (const ValueInfo& input : graph.inputs) network->inputs.emplace_back().value = input;
    return true;
  }

  FakeNetwork* network = nullptr;
  std::deque<FakeError> errors;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are TensorRT's.
extern "C" trt::Builder* createInferBuilder_INTERNAL(void* logger, int32_t version) {
  record(fmt::format("create_builder {}", version));
  auto* builder = new FakeBuilder;
  builder->logger = logger;
  return builder;
}

extern "C" trt::Parser* createNvOnnxParser_INTERNAL(trt::Network* network, void* /*logger*/,
                                                    int32_t version) {
  record(fmt::format("create_parser {}", version));
  auto* parser = new FakeParser;
  parser->network = &FakeNetwork::of(network);
  return parser;
}
// NOLINTEND(readability-identifier-naming)

}  // namespace infermeter::stand_in
