#include "backends/onnxruntime/gpu_libraries.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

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
    "run `pip install 'tensorrt<NEXT'`, or add that major version of TensorRT to LD_LIBRARY_PATH";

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

// The major version of CUDA that the provider beside this library was linked to; 0 if none shows.
int64_t linked_cuda(const Path& runtime_library) {
  constexpr std::string_view stem = "libcudart.so.";
  const Path provider = runtime_library.parent_path() / "libonnxruntime_providers_cuda.so";
  if (std::error_code absent; !std::filesystem::is_regular_file(provider, absent)) return 0;
  const Blob bytes = map_file(provider);
  const size_t at = bytes.view().find(stem);
  return at == std::string_view::npos
             ? 0
             : parse_int(bytes.view().substr(at + stem.size(), 2)).value_or(0);
}

// From CUDA 13 on, its wheels share one folder. cuDNN has its own in every version.
bool suits_cuda(const std::string& wheel, int64_t major) {
  if (major == 0 || wheel == "cudnn") return true;
  const auto own = wheel.starts_with("cu") ? parse_int(wheel.substr(2)) : std::nullopt;
  return own ? own == major : major < 13;
}

}  // namespace

void preload_wheels(const Path& runtime_library, Wheels wheels) {
  const int64_t major = linked_cuda(runtime_library);
  const Path packages = runtime_library.parent_path().parent_path().parent_path();
  std::vector<Path> files = list_folder(packages / "tensorrt_libs");
  for (const Path& wheel : list_folder(packages / "nvidia")) {
    if (suits_cuda(wheel.filename(), major))
      std::ranges::copy(list_folder(wheel / "lib"), std::back_inserter(files));
  }
  // If the provider needs a library that does not load, it will say so.
  for (const auto& [name, part_of] : wheel_libraries) {
    for (const Path& file : files) {
      if (part_of <= wheels && file.filename().string().starts_with(name)) Library::try_load(file);
    }
  }
  // Our buffers and stream must come from the provider's own CUDA runtime, wherever that lies.
  if (major > 0) Library::try_load(fmt::format("libcudart.so.{}", major));
}

std::optional<std::string> explain_missing_library(std::string_view message) {
  const size_t end = message.rfind(": cannot open shared object file");
  if (end == std::string_view::npos) return std::nullopt;
  const size_t start = message.find_last_of(" /", end) + 1;
  const std::string_view library = message.substr(start, end - start);
  const auto* remedy = std::ranges::find_if(
      remedies, [&](const auto& entry) { return library.starts_with(entry.first); });
  const int64_t major = parse_int(split(library, ".").back()).value_or(10);
  return fmt::format("ONNX Runtime's provider needs {}, which was not found: {}", library,
                     replace_all(remedy->second, "NEXT", std::to_string(major + 1)));
}

}  // namespace infermeter
