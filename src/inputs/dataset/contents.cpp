#include "inputs/dataset/contents.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "inputs/dataset/csv_labels.hpp"
#include "inputs/dataset/csv_samples.hpp"
#include "inputs/dataset/test_sets.hpp"
#include "inputs/tensor_files.hpp"

namespace infermeter {
namespace {

// The samples of a file or a folder, before they are given to inputs.
struct Source {
  std::optional<ImageFolder> images;
  std::vector<Member> members;
  std::optional<Member> label_array;
  std::optional<ClassLabels> labels;
  std::optional<int64_t> rows;  ///< of a CSV file
};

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

Source open_source(const Path& path, Reading& reading) {
  if (is_onnx_test_data(path)) {
    const auto tensors = read_inputs(path).tensors;
    return using_file(path, [&] { return Source{.members = join_test_sets(tensors, reading)}; });
  }
  std::error_code error;
  const bool is_folder = std::filesystem::is_directory(path, error);
  const Blob packed = is_folder ? Blob() : map_file(path);
  return using_file(path, [&] {
    if (is_folder || is_image(packed.view())) {
      auto [images, labels] = list_images(path, reading);
      return Source{.images = std::move(images), .labels = std::move(labels)};
    }
    const Blob bytes = unwrap(packed, reading.scratch);
    if (auto members = list_arrays(bytes, path, reading.scratch)) {
      auto labels = take_labels(*members, reading);
      return Source{.members = std::move(*members), .label_array = std::move(labels)};
    }
    auto [members, labels, rows] = read_csv_samples(bytes, reading);
    return Source{.members = std::move(members), .labels = std::move(labels), .rows = rows};
  });
}

ClassLabels read_label_file(const Source& source, const std::string& column, Reading& reading) {
  const Path path = reading.request.labels;
  const Blob packed = map_file(path);
  return using_file(path, [&] {
    const Blob bytes = unwrap(packed, reading.scratch);
    const auto members = list_arrays(bytes, path, reading.scratch);
    if (!members) {
      return read_csv_labels(bytes, column, source.images ? &*source.images : nullptr,
                             reading.scratch);
    }
    if (!column.empty()) throw InputError("it has no columns; leave --label-column out");
    const auto likelihood = [](const Member& member) { return label_likelihood(member.name); };
    const Member& labels = *std::ranges::max_element(*members, {}, likelihood);
    if (members->size() > 1 && likelihood(labels) == 0)
      throw InputError("it holds several arrays; name one of them 'labels'");
    return labels_in(labels, reading.scratch);
  });
}

std::optional<ClassLabels> find_labels(const Source& source, Reading& reading) {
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

void warn_of_sorted_names(const std::vector<std::string>& names, Reading& reading) {
  constexpr size_t most = 4;
  std::string pairs;
  for (size_t label = 0; label < std::min(names.size(), most); ++label)
    pairs += fmt::format("{}{} is {}", label > 0 ? ", " : "", quote(names[label]), label);
  reading.warnings.push_back(fmt::format(
      "the labels are text, and are numbered in sorted order ({}{}); give numbers if the model's "
      "order differs",
      pairs, names.size() > most ? ", ..." : ""));
}

}  // namespace

Contents open_contents(const Path& path, Reading& reading) {
  const Source source = open_source(path, reading);
  Contents contents{.labels = find_labels(source, reading)};
  const bool by_folder = source.images && reading.request.labels.empty();
  if (contents.labels && !contents.labels->class_names.empty() && !by_folder)
    warn_of_sorted_names(contents.labels->class_names, reading);
  if (source.images) {
    contents.images.emplace(*source.images, reading);
    return contents;
  }
  const auto count = source.rows || !contents.labels ? source.rows : contents.labels->count;
  contents.arrays = using_file(path, [&] { return make_feeds(source.members, count, reading); });
  return contents;
}

}  // namespace infermeter
