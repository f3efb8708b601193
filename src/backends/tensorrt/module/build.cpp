#include <NvOnnxParser.h>
#include <fmt/format.h>

#include "backends/tensorrt/engine_facts.hpp"
#include "backends/tensorrt/module/api.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "device/gpu.hpp"

namespace infermeter {
namespace {

using namespace nvinfer1;

// From 11 on, every network is strongly typed.
#if NV_TENSORRT_MAJOR == 10
constexpr uint32_t network_flags =
    1U << static_cast<uint32_t>(NetworkDefinitionCreationFlag::kSTRONGLY_TYPED);
#else
constexpr uint32_t network_flags = 0;
#endif

std::optional<int64_t> number_option(const RuntimeSettings& settings, const std::string& key,
                                     int64_t most) {
  const auto found = settings.options.find(key);
  if (found == settings.options.end()) return std::nullopt;
  const auto number = parse_int(found->second);
  if (number && *number >= 0 && *number <= most) return number;
  throw RunError(fmt::format("the tensorrt option {} is a number from 0 to {}, not {}", key, most,
                             quote(found->second)));
}

void parse(nvonnxparser::IParser& parser, TensorRtLog& log, const std::string& path) {
  if (parser.parseFromFile(path.c_str(), static_cast<int>(ILogger::Severity::kERROR))) return;
  log.check(parser.getNbErrors() > 0, "read the model");
  log.take();
  const nvonnxparser::IParserError& error = *parser.getError(0);
  const std::string what =
      error.node() < 0 ? "the model"
                       : fmt::format("{} node {}", error.nodeOperator(), quote(error.nodeName()));
  throw UnsupportedError(fmt::format("TensorRT refuses {}: {}", what, one_line(error.desc())));
}

// A profile of just one shape lets the builder specialise as it would for a fixed model.
void add_profile(IBuilder& builder, const INetworkDefinition& network, IBuilderConfig& settings,
                 TensorRtLog& log, const std::map<std::string, Shape>& shapes) {
  IOptimizationProfile* profile = nullptr;  // the builder owns it
  for (int32_t i = 0; i < network.getNbInputs(); ++i) {
    const ITensor& input = *network.getInput(i);
    const char* name = input.getName();
    if (input.isShapeTensor()) {
      throw UnsupportedError(fmt::format(
          "the values of input {} decide shapes, which TensorRT must know as it builds; make that "
          "input a constant, or use --backend ort",
          quote(name)));
    }
    if (is_known(shape_of(input.getDimensions()))) continue;
    if (!shapes.contains(name)) {
      throw RunError(fmt::format("input {} has open sizes; pass --shape", quote(name)));
    }
    if (profile == nullptr) {
      profile = log.check(builder.createOptimizationProfile(), "make a profile");
    }
    for (const auto bound :
         {OptProfileSelector::kMIN, OptProfileSelector::kOPT, OptProfileSelector::kMAX}) {
      log.check(profile->setDimensions(name, bound, dims_of(shapes.at(name))),
                "give input " + quote(name) + " its shape");
    }
  }
  if (profile != nullptr) log.check(settings.addOptimizationProfile(profile) >= 0, "add a profile");
}

void apply_options(IBuilderConfig& settings, const SessionConfig& config) {
  if (!config.gpu.tf32) settings.clearFlag(BuilderFlag::kTF32);
  // It keeps the layers' types for `kernels`, and does not change the choice of kernels.
  settings.setProfilingVerbosity(ProfilingVerbosity::kDETAILED);
  if (const auto level = number_option(config.runtime, "optimization_level", 5)) {
    settings.setBuilderOptimizationLevel(static_cast<int32_t>(*level));
  }
  if (const auto mb = number_option(config.runtime, "workspace_mb", int64_t{1} << 30)) {
    settings.setMemoryPoolLimit(MemoryPoolType::kWORKSPACE, static_cast<size_t>(*mb) << 20);
  }
}

}  // namespace

void build_engine(const Library& nvinfer, TensorRtLog& log, const SessionConfig& config,
                  const Path& engine) {
  const auto gpu = open_gpu(GpuApi::cuda, config.gpu.index);
  auto* make_builder =
      nvinfer.function<decltype(createInferBuilder_INTERNAL)>("createInferBuilder_INTERNAL");
  auto* make_parser =
      load_beside(nvinfer, "nvonnxparser")
          .function<decltype(createNvOnnxParser_INTERNAL)>("createNvOnnxParser_INTERNAL");

  ILogger* logger = &log;
  const auto builder =
      log.own(static_cast<IBuilder*>(make_builder(logger, NV_TENSORRT_VERSION)), "start");
  const auto network = log.own(builder->createNetworkV2(network_flags), "make a network");
  // The parser owns the weights, so it lives until the build is done.
  const auto parser = log.own(static_cast<nvonnxparser::IParser*>(
                                  make_parser(network.get(), logger, NV_ONNX_PARSER_VERSION)),
                              "start its ONNX parser");
  parse(*parser, log, config.model_path);
  network->setName(engine_name(config).c_str());

  const auto settings = log.own(builder->createBuilderConfig(), "configure a build");
  add_profile(*builder, *network, *settings, log, config.input_shapes);
  apply_options(*settings, config);
  const auto plan =
      log.own(builder->buildSerializedNetwork(*network, *settings), "build an engine");
  write_file(engine, {static_cast<const char*>(plan->data()), plan->size()});
}

}  // namespace infermeter
