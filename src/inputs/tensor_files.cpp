#include "inputs/tensor_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/lists.hpp"
#include "base/using_file.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "inputs/members.hpp"
#include "inputs/unpack.hpp"

namespace infermeter {
namespace fs = std::filesystem;
namespace {

std::vector<GivenTensor> tensors_of(const std::vector<Member>& members, const Path& path) {
  return map_list(members, [&](const Member& member) {
    return GivenTensor{path, member.name, member.position, decode_array(member.load())};
  });
}

std::vector<GivenTensor> parse_by_format(const Blob& bytes, const Path& path) {
  if (lower(path.extension().string()) == ".pb") {
    auto [name, tensor] = parse_onnx_tensor(bytes, path);
    // ONNX's test data numbers its files.
    return {{path, name, number_after("input_", path.stem()), std::move(tensor)}};
  }
  const auto members = list_members(bytes, path, nullptr);
  if (!members) {
    throw InputError(
        "its format is not known; give .npy, .npz, .json, .pb or a test_data_set folder");
  }
  if (members->empty()) throw InputError("it holds no arrays");
  return tensors_of(*members, path);
}

void read_file(const Path& path, GivenFiles& files) {
  const Blob bytes = map_file(path);
  using_file(path, [&] {
    check_holds_data(bytes.view());
    for (GivenTensor& given : parse_by_format(bytes, path)) {
      check_shape_limits(given.tensor.shape, "the array");
      if (given.name.empty() && !given.position) given.position = only_input;
      if (given.name.empty()) given.name = path.stem();
      files.tensors.push_back(std::move(given));
    }
  });
  files.paths.push_back(path);
}

void read_folder(const Path& folder, GivenFiles& files) {
  if (const auto members = list_array_folder(folder, ArraySize::one_input)) {
    append(files.tensors, using_file(folder, [&] { return tensors_of(*members, folder); }));
    return append(files.paths, list_folder(folder));
  }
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
                     " holds no input_N.pb files and no test_data_set_N folders, and is not a "
                     "folder of .npy files");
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

std::vector<NamedPath> readings_of(const std::string& argument) {
  std::vector<NamedPath> readings = {{"", argument}};
  for (size_t sign = argument.find('='); sign != std::string::npos;
       sign = argument.find('=', sign + 1))
    readings.push_back({argument.substr(0, sign), argument.substr(sign + 1)});
  return readings;
}

GivenFiles read_inputs(const std::string& argument) {
  std::error_code error;
  const std::vector<NamedPath> readings = readings_of(argument);
  const auto finds_a_file = [&](const NamedPath& each) { return fs::exists(each.path, error); };
  const auto& [name, path] = *std::find_if(readings.begin(), readings.end() - 1, finds_a_file);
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
