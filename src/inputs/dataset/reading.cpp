#include "inputs/dataset/reading.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "inputs/dataset/feeds.hpp"
#include "inputs/dataset/image.hpp"
#include "inputs/tensor_files.hpp"

namespace infermeter {
namespace {

// Nothing for text, which is then a table.
std::optional<std::vector<Member>> list_arrays(const Blob& bytes, const Path& path,
                                               Scratch& scratch) {
  auto members = list_members(bytes, path, &scratch);
  if (!members && !contains(bytes.view().substr(0, 4096), {"\0", 1})) return std::nullopt;
  if (!members) {
    throw InputError(
        "its format is not known; give .npy, .npz, IDX, CSV, .json, .pb or a folder of images");
  }
  if (members->empty() && bytes.view().starts_with("PK")) {
    throw InputError(
        "it is a zip archive with no NumPy arrays; unpack a folder of images, or save a workbook "
        "as CSV");
  }
  if (members->empty()) throw InputError("it holds no arrays");
  if (members->front().name.empty()) members->front().name = path.stem();
  return members;
}

ClassLabels labels_in(const Member& member, Scratch& scratch) {
  return labels_from(Array(member.load(), scratch), scratch);
}

ClassLabels read_label_file(const StoredSamples& source, const std::string& column,
                            Reading& reading) {
  const Path path = reading.request.labels;
  const Blob packed = map_file(path);
  return using_file(path, [&] {
    const Blob bytes = unwrap(packed, reading.scratch);
    const auto members = list_arrays(bytes, path, reading.scratch);
    if (!members) return read_csv_labels(bytes, column, source, reading.scratch);
    if (!column.empty()) throw InputError("it has no columns; leave --label-column out");
    const auto likelihood = [](const Member& member) { return label_likelihood(member.name); };
    const Member& labels = *std::ranges::max_element(*members, {}, likelihood);
    if (members->size() > 1 && likelihood(labels) == 0)
      throw InputError("it holds several arrays; name one of them 'labels'");
    return labels_in(labels, reading.scratch);
  });
}

}  // namespace

std::string Reading::describe_inputs() const {
  constexpr size_t most = 20;
  std::vector<std::string> parts;
  for (const SampleSpec& input : std::span(inputs).first(std::min(inputs.size(), most)))
    parts.push_back(fmt::format("{} ({})", quote(input.name), format_shape(input.shape)));
  if (inputs.size() > most) parts.push_back(fmt::format("{} more", inputs.size() - most));
  return join(parts, ", ");
}

StoredSamples open_source(const Path& path, Reading& reading) {
  if (is_onnx_test_data(path)) {
    const auto tensors = read_inputs(path).tensors;
    return using_file(path, [&] { return join_test_sets(tensors, reading); });
  }
  std::error_code error;
  const bool is_folder = std::filesystem::is_directory(path, error);
  const Blob packed = is_folder ? Blob() : map_file(path);
  return using_file(path, [&] {
    if (is_folder || is_image(packed.view())) return list_images(path, reading);
    const Blob bytes = unwrap(packed, reading.scratch);
    if (auto members = list_arrays(bytes, path, reading.scratch)) {
      auto labels = take_labels(*members, reading);
      return StoredSamples{.members = std::move(*members), .label_array = std::move(labels)};
    }
    return read_csv_samples(bytes, reading);
  });
}

std::optional<ClassLabels> find_labels(const StoredSamples& source, Reading& reading) {
  const DataRequest& request = reading.request;
  const std::string column = source.rows ? "" : request.label_column;
  if (!request.labels.empty()) {
    if (source.labels || source.label_array)
      reading.warnings.emplace_back("the data's own labels give way to those of --labels");
    return read_label_file(source, column, reading);
  }
  if (!column.empty()) {
    throw InputError(fmt::format("--label-column is for CSV files, and {} is not one; leave it out",
                                 quote(request.data)));
  }
  if (!source.label_array) return source.labels;
  try {
    return labels_in(*source.label_array, reading.scratch);
  } catch (const InputError& error) {
    return ClassLabels{.fault = error.what()};
  }
}

}  // namespace infermeter
