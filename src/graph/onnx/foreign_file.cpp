#include "graph/onnx/foreign_file.hpp"

#include <array>

#include "base/text.hpp"

namespace infermeter {
namespace {

using namespace std::string_view_literals;

constexpr auto pytorch = "a PyTorch checkpoint, not ONNX; export it with torch.onnx.export"sv;
constexpr auto web_page = "a web page, not a model; download the raw file"sv;
constexpr auto keras = "a Keras or HDF5 file, not ONNX; convert it with tf2onnx"sv;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view diagnosis;
};

constexpr auto signatures = std::to_array<Signature>({
    {0, "version https://git-lfs", "a Git LFS pointer, not the file itself; run `git lfs pull`"},
    {0, "/annex/objects/", "a git-annex pointer, not the file itself; run `git annex get`"},
    {0, "PK\x03\x04",
     "a zip archive, as a PyTorch checkpoint is, not ONNX; unpack it, or export the model with "
     "torch.onnx.export"},
    {0, "\x80\x02", pytorch},
    {0, "\x80\x03", pytorch},
    {0, "\x80\x04", pytorch},
    {0, "\x80\x05", pytorch},
    {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
    {0, "\x89HDF", keras},
    {0, "GGUF", "a GGUF file, not ONNX; export the original model to ONNX"},
    {0, "\x93NUMPY", "a NumPy array, not a model"},
    {0, "<!DOCTYPE", web_page},
    {0, "<!doctype", web_page},
    {0, "<html", web_page},
    {0, "<?xml", "XML, not ONNX; if it is an OpenVINO model, name it NAME.xml, beside NAME.bin"},
    {4, "TFL3", "a TensorFlow Lite model, not ONNX; convert it with tf2onnx"},
    {4, "ORTM", "in ONNX Runtime's own format; pass the ONNX file that it was made from"},
    {5, "\0\0\0{\""sv, "a safetensors file, which holds weights but no graph; export it to ONNX"},
});

constexpr auto extensions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {".bin", "weights, not a model; pass the .xml or .onnx file beside it"},
    {".pt", pytorch},
    {".pth", pytorch},
    {".ckpt", "a checkpoint, not ONNX; export the model to ONNX"},
    {".pb", "not an ONNX model; convert a TensorFlow graph with tf2onnx"},
    {".pdiparams", "a Paddle model's weights; pass the .pdmodel or .json file beside it"},
    {".nb", "a Paddle Lite model; pass the .pdmodel or .json file that it was made from"},
    {".data", "external data, not a model; pass the .onnx file beside it"},
    {".onnx_data", "external data, not a model; pass the .onnx file beside it"},
});

}  // namespace

std::optional<std::string> diagnose_by_content(std::string_view bytes) {
  if (bytes.empty()) return "it is empty; download or export it again";
  for (const auto& [offset, start, diagnosis] : signatures) {
    if (bytes.size() > offset && bytes.substr(offset).starts_with(start)) {
      return "it is " + std::string(diagnosis);
    }
  }
  return std::nullopt;
}

std::optional<std::string> diagnose_by_name(const Path& path) {
  for (const auto& [extension, diagnosis] : extensions) {
    if (lower(path.extension().string()) == extension) return "it is " + std::string(diagnosis);
  }
  return std::nullopt;
}

}  // namespace infermeter
