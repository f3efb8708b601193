#include "graph/onnx/external_data.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/onnx/foreign_file.hpp"

namespace infermeter {
namespace fs = std::filesystem;
namespace {

bool is_inside(const Path& file, const Path& folder) {
  const Path relative = file.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

void check_place(const Path& file, const Path& model_path, const std::string& location) {
  std::error_code error;
  const auto real = [&](const Path& path) { return fs::weakly_canonical(path, error); };
  const Path folder = model_path.parent_path();
  if (contains(location, {"\0", 1}) ||
      !is_inside(file.lexically_normal(), folder.lexically_normal()) ||
      !(is_inside(real(file), real(folder)) ||
        is_inside(real(file), real(model_path).parent_path()))) {
    throw InputError(fmt::format(
        "its external data {} lies outside the model's folder; save the weights beside the model",
        quote(location)));
  }
  if (!fs::exists(file, error)) {
    throw InputError(
        fmt::format("its external data {} is missing; copy it beside the model", quote(location)));
  }
}

}  // namespace

Blob ExternalFiles::read(const std::string& location, size_t offset, size_t length) {
  const Path model_path = fs::absolute(model_path_);
  const Path file = model_path.parent_path() / location;
  if (!files_.contains(file)) {
    check_place(file, model_path, location);
    files_[file] = map_file(file);
  }
  const Blob& bytes = files_.at(file);
  if (offset > bytes.size() || length > bytes.size() - offset) {
    const std::string cut_off =
        fmt::format("it is cut off at {} bytes, and a tensor ends at {}; download or copy it again",
                    bytes.size(), offset + length);
    throw InputError(fmt::format("its external data {} is unusable: {}", quote(location),
                                 diagnose_by_content(bytes.view()).value_or(cut_off)));
  }
  return bytes.slice(offset, length);
}

}  // namespace infermeter
