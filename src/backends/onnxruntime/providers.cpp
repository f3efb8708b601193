#include "backends/onnxruntime/providers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backends/onnxruntime/gpu_libraries.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "runtime/gpu/gpu_runtime.hpp"

namespace infermeter {
namespace {

using Options = std::map<std::string, std::string>;

constexpr std::string_view by_name = "provider:";
constexpr std::string_view name_suffix = "ExecutionProvider";
constexpr std::string_view cuda = "CUDAExecutionProvider";
constexpr std::string_view tensorrt = "TensorrtExecutionProvider";
constexpr std::string_view migraphx = "MIGraphXExecutionProvider";
constexpr std::string_view rocm = "ROCMExecutionProvider";

struct GpuProvider {
  std::string_view device;
  std::string_view name;
  GpuApi api;
  std::string_view remedy;
};

constexpr std::string_view get_gpu_wheel =
    "run `pip install 'onnxruntime-gpu[cuda,cudnn]'` in place of onnxruntime";

constexpr auto gpu_providers = std::to_array<GpuProvider>({
    {"cuda", cuda, GpuApi::cuda, get_gpu_wheel},
    {"tensorrt", tensorrt, GpuApi::cuda, get_gpu_wheel},
    {"migraphx", migraphx, GpuApi::hip,
     "install AMD's onnxruntime-migraphx in place of onnxruntime"},
    {"rocm", rocm, GpuApi::hip, "use --device migraphx, which replaced it in 1.23"},
});

std::string short_name(const std::string& name) { return replace_all(name, name_suffix, ""); }

auto keys_and_values(const Options& chosen) {
  return std::pair(map_list(chosen, [](const auto& option) { return option.first.c_str(); }),
                   map_list(chosen, [](const auto& option) { return option.second.c_str(); }));
}

// The providers that have a structure of options, and four calls for it.
template <class Settings, class Update, class Append>
void append_with(OrtStatus* (*create)(Settings**), Update update, Append append,
                 void (*release)(Settings*), const Options& chosen, Ort::SessionOptions& options,
                 OrtStatus* (*set_pointer)(Settings*, const char*, void*) = nullptr,
                 void* stream = nullptr) {
  const auto [keys, values] = keys_and_values(chosen);
  Settings* settings = nullptr;
  Ort::ThrowOnError(create(&settings));
  const std::unique_ptr<Settings, decltype(release)> owner(settings, release);
  Ort::ThrowOnError(update(settings, keys.data(), values.data(), keys.size()));
  if (stream != nullptr) Ort::ThrowOnError(set_pointer(settings, "user_compute_stream", stream));
  Ort::ThrowOnError(append(options, settings));
}

void append_cuda(const Options& chosen, void* stream, Ort::SessionOptions& options) {
  const OrtApi& api = Ort::GetApi();
  append_with(api.CreateCUDAProviderOptions, api.UpdateCUDAProviderOptions,
              api.SessionOptionsAppendExecutionProvider_CUDA_V2, api.ReleaseCUDAProviderOptions,
              chosen, options, api.UpdateCUDAProviderOptionsWithValue, stream);
}

void append_by_name(const OnnxRuntime& runtime, const std::string& name, const Options& chosen,
                    Ort::SessionOptions& options) {
  // Before 1.22 only short names are taken, in a case of their own.
  std::string taken = runtime.minor_version < 22 ? short_name(name) : name;
  if (taken == "Xnnpack") taken = "XNNPACK";
  options.AppendExecutionProvider(taken, {chosen.begin(), chosen.end()});
}

// Before 1.23 its options were a structure that changed with each release.
void append_old_migraphx(const OnnxRuntime& runtime, const SessionConfig& config,
                         const Options& chosen, Ort::SessionOptions& options) {
  if (chosen.size() - chosen.count("migraphx_model_cache_dir") > 1) {
    throw UnsupportedError("MIGraphX provider options need ONNX Runtime 1.23 or later");
  }
  Ort::ThrowOnError(runtime.library.function<OrtStatus*(OrtSessionOptions*, int)>(
      "OrtSessionOptionsAppendExecutionProvider_MIGraphX")(options,
                                                           static_cast<int>(config.gpu.index)));
}

void append(const OnnxRuntime& runtime, const Provider& provider, const SessionConfig& config,
            void* stream, Ort::SessionOptions& options) {
  const OrtApi& api = Ort::GetApi();
  const Options chosen = provider_options(provider, config);
  if (provider.plugin) {
    const OrtEpDevice* device = provider.plugin->device;
    const auto [keys, values] = keys_and_values(chosen);
    Ort::ThrowOnError(api.SessionOptionsAppendExecutionProvider_V2(
        options, runtime.environment, &device, 1, keys.data(), values.data(), keys.size()));
  } else if (provider.name == cuda) {
    append_cuda(chosen, stream, options);
  } else if (provider.name == tensorrt) {
    append_with(api.CreateTensorRTProviderOptions, api.UpdateTensorRTProviderOptions,
                api.SessionOptionsAppendExecutionProvider_TensorRT_V2,
                api.ReleaseTensorRTProviderOptions, chosen, options,
                api.UpdateTensorRTProviderOptionsWithValue, stream);
    append_cuda(fallback_options(provider, config), stream, options);
  } else if (provider.name == rocm) {
    append_with(api.CreateROCMProviderOptions, api.UpdateROCMProviderOptions,
                api.SessionOptionsAppendExecutionProvider_ROCM, api.ReleaseROCMProviderOptions,
                chosen, options);
  } else if (provider.name == "DnnlExecutionProvider") {
    append_with(api.CreateDnnlProviderOptions, api.UpdateDnnlProviderOptions,
                api.SessionOptionsAppendExecutionProvider_Dnnl, api.ReleaseDnnlProviderOptions,
                chosen, options);
  } else if (provider.name == migraphx && runtime.minor_version < 23) {
    append_old_migraphx(runtime, config, chosen, options);
  } else {
    append_by_name(runtime, provider.name, chosen, options);
  }
}

void load_provider_libraries(const OnnxRuntime& runtime, const Provider& provider,
                             const SessionConfig& config) {
  if (provider.api == GpuApi::hip) load_gpu_runtime(GpuApi::hip);
  if (provider.api != GpuApi::cuda) return;
  // The TensorRT provider has no option for this. NVIDIA's libraries read it as they start.
  if (provider.name == tensorrt && !config.gpu.tf32) setenv("NVIDIA_TF32_OVERRIDE", "0", 1);
  // Without a driver, the rest would load in vain, and 1.22's provider would crash.
  preload_wheels(runtime.library.path(), Wheels::cuda_runtime);
  load_gpu_runtime(GpuApi::cuda);
  preload_wheels(runtime.library.path(),
                 provider.name == tensorrt ? Wheels::tensorrt : Wheels::cuda);
}

}  // namespace

bool Provider::chooses_precision(const SessionConfig& config) const {
  return name == tensorrt && is_narrow(config.precision);
}

Provider find_provider(const OnnxRuntime& runtime, const SessionConfig& config) {
  const std::string& device = config.device;
  const bool is_named = device.starts_with(by_name);
  const std::string wanted = lower(is_named ? device.substr(by_name.size()) : device);
  const auto matches = [&](std::string_view name) {
    return lower(name) == wanted || lower(name) == wanted + lower(name_suffix);
  };
  const auto* gpu = std::ranges::find_if(gpu_providers, matches, &GpuProvider::name);
  const bool is_gpu = gpu != gpu_providers.end();
  const bool may_be_built_in = is_named || is_gpu || device == "cpu";
  std::vector<std::string> names = Ort::GetAvailableProviders();
  if (const auto found = std::ranges::find_if(names, matches);
      may_be_built_in && found != names.end()) {
    return {*found, is_gpu ? std::optional(gpu->api) : std::nullopt};
  }
  if (const PluginFiles plugins = plugins_in_reach(config.runtime); plugins.contains(wanted)) {
    const Plugin plugin = open_plugin(runtime, wanted, plugins.at(wanted), config.gpu.index);
    return {plugin.device.EpName(), std::nullopt, plugin};
  }
  if (device == "webgpu") {
    throw UnsupportedError(
        "ONNX Runtime's WebGPU provider was not found; run `pip install onnxruntime-ep-webgpu`, or "
        "pass --option ort:plugin=PATH");
  }
  if (!may_be_built_in) {
    throw UnsupportedError(
        fmt::format("infermeter cannot run ort on {}; pass --device cpu, cuda, "
                    "tensorrt, migraphx, rocm, webgpu or provider:NAME",
                    device));
  }
  std::ranges::transform(names, names.begin(), short_name);
  throw UnsupportedError(fmt::format(
      "this build of ONNX Runtime {} has no {} provider, only {}; {}pass --runtime ort=PATH to a "
      "build that has it",
      runtime.version, is_gpu ? short_name(std::string(gpu->name)) : quote(wanted),
      join(names, ", "), is_gpu ? fmt::format("{}, or ", gpu->remedy) : ""));
}

void find_devices(const OnnxRuntime& runtime, const RuntimeSettings& settings, Probe& probe) {
  std::vector<std::string>& devices = probe.devices;
  const auto add_if_it_loads = [&](const std::string& device) {
    // The user's other options are meant for one of these providers only.
    SessionConfig config{.device = device};
    if (const auto named = settings.option(plugin_option))
      config.runtime.options[plugin_option] = *named;
    try {
      Ort::SessionOptions options;
      append_provider(runtime, config, nullptr, options);
      add_new(devices, device);
    } catch (const UnsupportedError& error) {
      probe.obstacles[device] = error.what();
    }
  };
  for (const std::string& name : Ort::GetAvailableProviders()) {
    const auto* gpu = std::ranges::find(gpu_providers, name, &GpuProvider::name);
    if (gpu != gpu_providers.end()) {
      add_if_it_loads(std::string(gpu->device));
    } else if (short_name(name) != "CPU" && short_name(name) != "Azure") {  // which has no kernels
      devices.push_back(std::string(by_name) + lower(short_name(name)));
    }
  }
  for (const auto& [name, library] : plugins_in_reach(settings)) add_if_it_loads(name);
}

Options provider_options(const Provider& provider, const SessionConfig& config) {
  if (provider.is_cpu()) return {};
  Options chosen;
  for (const auto& [key, value] : config.runtime.options) {
    if (key.starts_with(provider_option_prefix))
      chosen[key.substr(provider_option_prefix.size())] = value;
  }
  if (provider.plugin)
    chosen.insert(provider.plugin->options.begin(), provider.plugin->options.end());
  if (!provider.api) return chosen;
  // Our buffers and our record of the row follow these settings, so they must be the only ones.
  for (const char* key : {"device_id", "use_tf32", "enable_cuda_graph", "trt_cuda_graph_enable",
                          "user_compute_stream", "has_user_compute_stream"}) {
    if (!chosen.contains(key)) continue;
    throw UnsupportedError(
        fmt::format("provider.{} is set by infermeter's own GPU flags; use those", key));
  }
  for (const char* type : {"fp8", "fp16", "bf16", "int8"}) {
    for (const char* runtime : {"trt", "migraphx"}) {
      const std::string key = fmt::format("{}_{}_enable", runtime, type);
      if (chosen.contains(key))
        throw UnsupportedError(
            fmt::format("provider.{} would change the precision unseen; use --precision", key));
    }
  }
  chosen["device_id"] = std::to_string(config.gpu.index);
  // The profiler sees no kernels in the replay of a graph.
  const char* graph = config.gpu.cuda_graph && !config.profile ? "1" : "0";
  if (provider.name == cuda) {
    chosen.insert({{"use_tf32", config.gpu.tf32 ? "1" : "0"}, {"enable_cuda_graph", graph}});
    if (config.gpu.channels_last && chosen.try_emplace("prefer_nhwc", "1").first->second != "1")
      throw UnsupportedError("provider.prefer_nhwc contradicts --channels-last; keep one");
  } else if (provider.name == tensorrt) {
    chosen["trt_cuda_graph_enable"] = graph;
    // Without its switch, TensorRT builds fp32 kernels whatever the model is written in.
    if (provider.chooses_precision(config)) {
      chosen.emplace(fmt::format("trt_{}_enable", config.precision), "1");
    }
  }
  if (config.engine_folder.empty()) return chosen;
  if (provider.name == tensorrt) {
    chosen.insert(
        {{"trt_engine_cache_enable", "1"}, {"trt_engine_cache_path", config.engine_folder}});
  } else if (provider.name == migraphx) {
    chosen.emplace("migraphx_model_cache_dir", config.engine_folder);
  }
  return chosen;
}

Options fallback_options(const Provider& provider, const SessionConfig& config) {
  if (provider.name != tensorrt) return {};
  return {{"device_id", std::to_string(config.gpu.index)},
          {"use_tf32", config.gpu.tf32 ? "1" : "0"}};
}

std::unique_ptr<Device> open_provider_gpu(const OnnxRuntime& runtime, const Provider& provider,
                                          const SessionConfig& config) {
  load_provider_libraries(runtime, provider, config);
  return open_gpu(*provider.api, config.gpu.index);
}

void append_provider(const OnnxRuntime& runtime, const SessionConfig& config, void* stream,
                     Ort::SessionOptions& options) {
  const Provider provider = find_provider(runtime, config);
  if (provider.is_cpu()) return;
  if (config.gpu.cuda_graph && provider.api != GpuApi::cuda) {
    throw UnsupportedError("CUDA graphs need --device cuda or tensorrt, not " + config.device);
  }
  load_provider_libraries(runtime, provider, config);
  try {
    append(runtime, provider, config, stream, options);
  } catch (const Ort::Exception& error) {
    if (const auto missing = explain_missing_library(error.what()))
      throw UnsupportedError(*missing);
    // The runtime's words for a missing driver or GPU are less clear than ours.
    if (provider.api) open_gpu(*provider.api, config.gpu.index);
    throw UnsupportedError(fmt::format("ONNX Runtime cannot start its {} provider: {}",
                                       short_name(provider.name), one_line(error.what())));
  }
}

}  // namespace infermeter
