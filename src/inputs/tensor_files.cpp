#include "inputs/tensor_files.hpp"

#include <fmt/format.h>

#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "inputs/json_tensors.hpp"
#include "inputs/npy.hpp"

namespace infermeter {
namespace fs = std::filesystem;
namespace {

// The number in a name such as `input_3`.
std::optional<size_t> number_after(std::string_view prefix, const std::string& name) {
  const auto number =
      name.starts_with(prefix) ? parse_int(name.substr(prefix.size())) : std::nullopt;
  return number >= 0 ? std::optional<size_t>(*number) : std::nullopt;
}

std::vector<std::pair<std::string, Tensor>> parse_by_format(const Blob& bytes, const Path& path) {
  const std::string extension = lower(path.extension().string());
  const std::string_view start = bytes.view().substr(0, 64);
  if (start.empty()) throw InputError("it is empty");
  if (start.starts_with("version https://git-lfs"))
    throw InputError("it is a Git LFS pointer; run `git lfs pull`");
  if (start.starts_with(npy_magic)) return {{"", parse_npy(bytes)}};
  if (start.starts_with("PK") || extension == ".npz") return parse_npz(bytes);
  if (extension == ".npy") return {{"", parse_npy(bytes)}};
  if (extension == ".pb") return {parse_onnx_tensor(bytes, path)};
  if (extension == ".json" || trim(start).starts_with('{')) return parse_json_tensors(bytes.view());
  throw InputError(
      "its format is not known; give .npy, .npz, .json, .pb or a test_data_set folder");
}

void read_file(const Path& path, GivenFiles& files) {
  const Blob bytes = map_file(path);
  const std::string stem = path.stem();
  try {
    const auto tensors = parse_by_format(bytes, path);
    if (tensors.empty()) throw InputError("it holds no arrays");
    for (const auto& [name, tensor] : tensors) {
      check_shape_limits(tensor.shape, "the array");
      // NumPy numbers the arrays that were saved with no names. ONNX's test data numbers its files.
      auto position = number_after("arr_", name);
      if (lower(path.extension().string()) == ".pb") position = number_after("input_", stem);
      if (name.empty() && !position) position = only_input;
      files.tensors.push_back({path, name.empty() ? stem : name, position, tensor});
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot use {}: {}", quote(path.string()), error.what()));
  }
  files.paths.push_back(path);
}

void read_folder(const Path& folder, GivenFiles& files) {
  std::map<size_t, Path> inputs;
  std::map<size_t, Path> sets;
  for (const Path& entry : list_folder(folder)) {
    const auto input =
        entry.extension() == ".pb" ? number_after("input_", entry.stem()) : std::nullopt;
    if (input) inputs[*input] = entry;
    if (const auto set = number_after("test_data_set_", entry.filename())) sets[*set] = entry;
  }
  if (inputs.empty() && sets.empty()) {
    throw InputError(quote(folder.string()) +
                     " holds no input_N.pb files and no test_data_set_N folders");
  }
  if (!inputs.empty()) sets.clear();
  for (const auto& [number, set] : sets) {
    const size_t before = files.tensors.size();
    read_folder(set, files);
    for (GivenTensor& given : std::span(files.tensors).subspan(before)) {
      given.file = folder;
      given.continues = number != sets.begin()->first;
    }
  }
  for (const auto& input : inputs) read_file(input.second, files);
}

}  // namespace

GivenFiles read_inputs(const std::string& argument) {
  std::error_code error;
  std::string name;
  Path path = argument;
  // Both the name and the path may hold an equals sign, so take the first split that finds a file.
  for (size_t sign = argument.find('='); !fs::exists(path, error) && sign != std::string::npos;
       sign = argument.find('=', sign + 1)) {
    name = argument.substr(0, sign);
    path = argument.substr(sign + 1);
  }
  GivenFiles files;
  fs::is_directory(path, error) ? read_folder(path, files) : read_file(path, files);
  if (name.empty()) return files;
  if (files.tensors.size() > 1) {
    throw InputError(
        fmt::format("{} holds several arrays, so it cannot all go to {}; drop the name",
                    quote(path.string()), quote(name)));
  }
  files.tensors.front().name = name;
  files.tensors.front().position.reset();
  return files;
}

}  // namespace infermeter
