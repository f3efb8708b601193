#include "backends/onnxruntime/trial.hpp"

#include <fmt/format.h>

#include "backends/onnxruntime/load.hpp"
#include "backends/onnxruntime/options.hpp"
#include "backends/onnxruntime/providers.hpp"
#include "backends/onnxruntime/session.hpp"
#include "base/error.hpp"
#include "base/scratch.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"

namespace infermeter {

std::string try_device(const OnnxRuntime& runtime, const SessionConfig& config) {
  const Provider provider = find_provider(runtime, config);
  if (provider.is_cpu()) return "";

  Scratch scratch;
  // The user's options may be about the inputs of the real model.
  const SessionConfig trial{
      .model_path = scratch.new_path(".onnx"), .device = config.device, .gpu = config.gpu};
  // A convolution, since recent releases look for cuDNN only when a kernel needs it.
  write_file(trial.model_path, trial_files().at("trial.onnx"));
  if (!provider.api) {
    SessionConfig with_options = trial;
    with_options.runtime.options = config.runtime.options;
    load_session(runtime, with_options, session_options(runtime, with_options));
    return provider.name + (provider.plugin ? " " + provider.plugin->adapter : "");
  }
  // These give the causes that have remedies of their own.
  const DeviceInfo gpu = open_provider_gpu(runtime, provider, config)->info();
  session_options(runtime, trial);
  try {
    const auto session = make_onnxruntime_session(runtime, trial);
    session->set_inputs(
        {{"x", make_tensor(ElementType::float32, {1, 4, 8, 8}, [](int64_t) { return 1; })}});
    session->run();
  } catch (const std::runtime_error& error) {
    throw UnsupportedError(fmt::format(
        "ONNX Runtime cannot run a convolution on {}; {}: {}", gpu.name,
        provider.api == GpuApi::cuda
            ? "see that cuDNN is installed, as by `pip install 'onnxruntime-gpu[cuda,cudnn]'`"
            : "see that its build suits this GPU and this ROCm",
        one_line(error.what())));
  }
  return artifact_key(gpu);
}

}  // namespace infermeter
