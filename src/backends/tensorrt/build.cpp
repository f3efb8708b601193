#include <fmt/format.h>

#include "backends/tensorrt/engine.hpp"
#include "backends/tensorrt/engine_facts.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "runtime/gpu/gpu.hpp"

namespace infermeter::trt {
namespace {

std::optional<int64_t> number_option(const RuntimeSettings& settings, const std::string& key,
                                     int64_t most) {
  const auto text = settings.option(key);
  if (!text) return std::nullopt;
  const auto number = parse_int(*text);
  if (number && *number >= 0 && *number <= most) return number;
  throw RunError(fmt::format("the tensorrt option {} is a number from 0 to {}, not {}", key, most,
                             quote(*text)));
}

void parse_model(Api& api, Parser& parser, const std::string& path) {
  if (api.call(parser, Parser::parse_file, path.c_str(), Severity::error)) return;
  api.check(api.call(parser, Parser::error_count) > 0, "read the model");
  api.take_errors();
  ParserError& error = *api.call(parser, Parser::error, 0);
  const std::string what =
      api.call(error, ParserError::node) < 0
          ? "the model"
          : fmt::format("{} node {}", api.call(error, ParserError::node_operator),
                        quote(api.call(error, ParserError::node_name)));
  throw UnsupportedError(fmt::format("TensorRT refuses {}: {}", what,
                                     one_line(api.call(error, ParserError::description))));
}

// A range of just one shape lets the builder specialise as it would for a fixed model.
ShapeRange range_to_build(const SessionConfig& config, const std::string& input) {
  if (config.shape_ranges.contains(input)) return config.shape_ranges.at(input);
  if (!config.input_shapes.contains(input)) {
    throw RunError(fmt::format("input {} has open sizes; pass --shape", quote(input)));
  }
  const Shape& shape = config.input_shapes.at(input);
  return {shape, shape, shape};
}

void add_profile(Api& api, Builder& builder, Network& network, Config& settings,
                 const SessionConfig& config) {
  Profile* profile = nullptr;  // the builder owns it
  for (int32_t i = 0; i < api.call(network, Network::input_count); ++i) {
    Tensor& input = *api.call(network, Network::input, i);
    const char* name = api.call(input, Tensor::name);
    if (api.call(input, Tensor::is_shape_tensor)) {
      throw UnsupportedError(fmt::format(
          "the values of input {} decide shapes, which TensorRT must know as it builds; make that "
          "input a constant, or use --backend ort",
          quote(name)));
    }
    if (is_known(shape_of(api.call(input, Tensor::dimensions)))) continue;
    if (profile == nullptr) {
      profile = api.check(api.call(builder, Builder::create_profile), "make a profile");
    }
    const auto set = [&](Bound bound, const Shape& shape) {
      api.check(api.call(*profile, Profile::set_dimensions, name, bound, dims_of(shape)),
                "give input " + quote(name) + " its shape");
    };
    const ShapeRange range = range_to_build(config, name);
    set(Bound::least, range.least);
    set(Bound::usual, range.usual);
    set(Bound::most, range.most);
  }
  if (profile == nullptr) return;
  api.check(api.call(settings, Config::add_profile, profile) >= 0, "add a profile");
}

void apply_options(Api& api, Config& settings, const SessionConfig& config) {
  if (!config.gpu.tf32) api.call(settings, Config::clear_flag, BuilderFlag::tf32);
  // It keeps the layers' types for `kernels`, and does not change the choice of kernels.
  api.call(settings, Config::set_profiling_verbosity, Verbosity::detailed);
  if (const auto level = number_option(config.runtime, "optimization_level", 5)) {
    api.call(settings, Config::set_optimization_level, static_cast<int32_t>(*level));
  }
  if (const auto mb = number_option(config.runtime, "workspace_mb", int64_t{1} << 30)) {
    api.call(settings, Config::set_memory_pool_limit, MemoryPool::workspace,
             static_cast<size_t>(*mb) << 20U);
  }
}

}  // namespace

void build_engine(Api& api, const SessionConfig& config, const Path& file) {
  const auto gpu = open_gpu(GpuApi::cuda, config.gpu.index);
  api.load_plugins(config.runtime);
  const auto builder = api.create_builder();
  const auto network =
      api.own(api.call(*builder, Builder::create_network, strongly_typed.in(api.major())),
              "make a network");
  // The parser owns the weights, so it lives until the build is done.
  const auto parser = api.create_parser(*network);
  parse_model(api, *parser, config.model_path);
  api.call(*network, Network::set_name, engine_name(config).c_str());

  const auto settings = api.own(api.call(*builder, Builder::create_config), "configure a build");
  add_profile(api, *builder, *network, *settings, config);
  apply_options(api, *settings, config);
  const auto plan =
      api.own(api.call(*builder, Builder::build, network.get(), settings.get()), "build an engine");
  write_file(file, {static_cast<const char*>(api.call(*plan, HostMemory::data)),
                    api.call(*plan, HostMemory::size)});
}

}  // namespace infermeter::trt
