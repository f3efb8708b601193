#include "backends/onnxruntime/gpu_libraries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/library.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

// Each comes after those that it needs. cuDNN loads its other parts by itself.
constexpr auto wheel_libraries = std::to_array<std::pair<std::string_view, Wheels>>({
    {"libcudart.so.", Wheels::cuda_runtime},
    {"libnvJitLink.so.", Wheels::cuda},
    {"libnvrtc.so.", Wheels::cuda},
    {"libcublasLt.so.", Wheels::cuda},
    {"libcublas.so.", Wheels::cuda},
    {"libcurand.so.", Wheels::cuda},
    {"libcufft.so.", Wheels::cuda},
    {"libcudnn.so.", Wheels::cuda},
    {"libnvinfer.so.", Wheels::tensorrt},
    {"libnvinfer_plugin.so.", Wheels::tensorrt},
    {"libnvonnxparser.so.", Wheels::tensorrt},
});

constexpr std::string_view get_cuda =
    "run `pip install 'onnxruntime-gpu[cuda,cudnn]'`, or add its folder to LD_LIBRARY_PATH";
constexpr std::string_view get_tensorrt =
    "install that major version of TensorRT, with `pip install tensorrt` or on LD_LIBRARY_PATH";

// By the start of a library's name; the first that fits.
constexpr auto remedies = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"libcuda.so",
     "no NVIDIA driver is installed; install it, or start the container with --gpus all"},
    {"libnvinfer", get_tensorrt},
    {"libnvonnxparser", get_tensorrt},
    {"libcu", get_cuda},
    {"libnv", get_cuda},
    {"libonnxruntime", "it belongs beside libonnxruntime.so, so install ONNX Runtime again"},
    {"", "install it, or add its folder to LD_LIBRARY_PATH"},
});

}  // namespace

void preload_wheels(const Path& runtime_library, Wheels wheels) {
  const Path packages = runtime_library.parent_path().parent_path().parent_path();
  std::vector<Path> files = list_folder(packages / "tensorrt_libs");
  for (const Path& wheel : list_folder(packages / "nvidia")) {
    std::ranges::copy(list_folder(wheel / "lib"), std::back_inserter(files));
  }
  for (const auto& [name, part_of] : wheel_libraries) {
    for (const Path& file : files) {
      if (part_of > wheels || !file.filename().string().starts_with(name)) continue;
      try {
        const Library loaded(file);
      } catch (const UnsupportedError&) {
        // It may be another CUDA's. If the provider needs it, that will say so.
        continue;
      }
    }
  }
}

std::optional<std::string> explain_missing_library(std::string_view message) {
  const size_t end = message.rfind(": cannot open shared object file");
  if (end == std::string_view::npos) return std::nullopt;
  const size_t start = message.find_last_of(" /", end) + 1;
  const std::string_view library = message.substr(start, end - start);
  const auto* remedy = std::ranges::find_if(
      remedies, [&](const auto& entry) { return library.starts_with(entry.first); });
  return fmt::format("ONNX Runtime's provider needs {}, which was not found: {}", library,
                     remedy->second);
}

}  // namespace infermeter
