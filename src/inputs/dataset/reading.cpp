#include "inputs/dataset/reading.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/dataset/fit.hpp"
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

std::vector<std::string> texts_in(const StoredArray& array) {
  const Tensor tensor = decode_array(array);
  std::vector<std::string> texts(tensor.size());
  for (int64_t at = 0; at < tensor.size(); ++at) texts[at] = text_at(tensor, at);
  return texts;
}

// A list that may name the samples, to go by its values.
std::optional<KeyColumn> guess_key(const Member& member) {
  StoredArray array;
  try {
    array = member.load();
  } catch (const InputError&) {
    // An array that nothing needs may be a pickle.
    if (member.name == "name" || member.name == "names") throw;
    return std::nullopt;
  }
  if (squeezed(array.shape).size() != 1 || array.shape.front() < 2) return std::nullopt;
  KeyColumn keys{member.name, texts_in(array)};
  keys.is_guess = !std::ranges::all_of(keys.values, has_image_extension);
  return !keys.is_guess || could_be_keys(keys.values) ? std::optional(keys) : std::nullopt;
}

// Takes out the lists of ids or of file names, and leaves at least one member.
std::vector<KeyColumn> take_keys(std::vector<Member>& members,
                                 const std::vector<SampleSpec>& inputs) {
  std::vector<KeyColumn> keys;
  for (auto member = members.begin(); member != members.end() && members.size() > 1;) {
    const Title kind = find_input(inputs, member->name) ? Title::other : title_kind(member->name);
    const StoredArray array = names_samples(kind) ? member->load() : StoredArray{};
    if (!names_samples(kind) || squeezed(array.shape).size() > 1 ||
        element_count(array.shape) == 0) {
      ++member;
      continue;
    }
    keys.push_back({member->name, texts_in(array), kind == Title::index});
    member = members.erase(member);
  }
  return keys;
}

// The one that `chosen` names, or else the one whose name most plainly says that it holds labels.
std::vector<Member>::iterator find_label_member(std::vector<Member>& members,
                                                const std::string& chosen,
                                                const std::vector<SampleSpec>& inputs,
                                                Reading& reading) {
  const auto named = std::ranges::find(members, chosen.empty() ? "labels" : chosen, &Member::name);
  if (named != members.end()) return named;
  if (!chosen.empty()) {
    throw InputError(
        fmt::format("it has no array {}; give --label-column one of {}, or leave it out",
                    quote(chosen), quote_list(map_list(members, &Member::name))));
  }
  for (const Title kind : {Title::labels, Title::maybe_labels}) {
    const auto is_such = [&](const Member& member) {
      return title_kind(member.name) == kind && !find_input(inputs, member.name);
    };
    const auto found = std::ranges::find_if(members, is_such);
    if (found == members.end()) continue;
    if (const auto other = std::find_if(found + 1, members.end(), is_such);
        other != members.end()) {
      reading.doubts.push_back(fmt::format(
          "{} and {} could both hold the labels; pass --label-column with the one that does",
          quote(found->name), quote(other->name)));
    }
    return found;
  }
  return members.end();
}

// The member that holds the labels, which is taken out unless it is named for an input too.
std::optional<Member> take_labels(std::vector<Member>& members, Reading& reading) {
  const bool are_elsewhere = !reading.request.labels.empty();
  const std::string chosen = are_elsewhere ? "" : reading.request.label_column;
  if (members.size() < 2 && members.front().name != "labels" && chosen.empty()) return std::nullopt;
  const size_t doubts = reading.doubts.size();
  auto found = find_label_member(members, chosen, reading.inputs, reading);
  if (are_elsewhere) reading.doubts.resize(doubts);
  if (found == members.end()) {
    // As in savez(file, x, y).
    const bool has_one_more = members.size() == reading.inputs.size() + 1;
    if (!has_one_more || members.back().position != reading.inputs.size()) return std::nullopt;
    found = members.end() - 1;
    reading.warnings.push_back("the last array, " + quote(found->name) +
                               ", is taken for the labels");
  }
  Member labels = *found;
  if (!reading.find(labels.name)) members.erase(found);
  return labels;
}

// Takes out the lists that are keys, if that leaves just one member.
void leave_lone_member(std::vector<Member>& members, const std::vector<KeyColumn>& keys) {
  const auto is_key = [&](const Member& member) {
    return has(keys, member.name, &KeyColumn::title);
  };
  if (std::ranges::count_if(members, is_key) + 1 == std::ssize(members))
    std::erase_if(members, is_key);
}

StoredSamples samples_in(std::vector<Member> members, Reading& reading) {
  StoredSamples samples{.label_array = take_labels(members, reading),
                        .took_label_column = reading.request.labels.empty()};
  // Ids are read only where they are needed, or hide which array holds the samples.
  const auto is_placed = [&](const Member& member) {
    return member.position || reading.find(member.name);
  };
  const bool is_any_placed = std::ranges::any_of(members, is_placed);
  if (!reading.request.labels.empty() || !is_any_placed) {
    samples.keys = take_keys(members, reading.inputs);
    for (const Member& member : members) {
      if (members.size() < 2 || is_placed(member)) continue;
      if (auto keys = guess_key(member)) samples.keys.push_back(std::move(*keys));
    }
  }
  // For an input of one value a sample, such a list could be the samples.
  const auto takes_one_value = [](const SampleSpec& input) {
    return squeezed(input.shape).empty();
  };
  if (!is_any_placed && std::ranges::none_of(reading.inputs, takes_one_value))
    leave_lone_member(members, samples.keys);
  samples.members = std::move(members);
  return samples;
}

// As in {"a.png": 3, "b.png": 0}.
LabelFile labels_by_name(const std::vector<Member>& members, Scratch& scratch) {
  LabelWriter writer(scratch, "sample");
  KeyColumn keys;
  for (const Member& member : members) {
    const StoredArray array = member.load();
    if (!array.shape.empty())
      throw InputError(
          "it holds several arrays; name one of them 'labels', or pass --label-column");
    writer.add_text(text_at(decode_array(array), 0), std::ssize(keys.values));
    keys.values.push_back(member.name);
  }
  return {writer.finish(), {keys}, true};
}

LabelFile labels_among(std::vector<Member> members, const std::string& column, Reading& reading) {
  std::optional<Member> labels;
  if (const auto found = find_label_member(members, column, {}, reading); found != members.end())
    labels = *found;
  std::vector<KeyColumn> keys = take_keys(members, {});
  for (const Member& member : members) {
    if (members.size() < 2 || (labels && member.name == labels->name)) continue;
    if (auto guess = guess_key(member)) keys.push_back(std::move(*guess));
  }
  // A guess is not enough to say that the other list holds the labels.
  if (!labels && std::ranges::none_of(keys, &KeyColumn::is_guess)) leave_lone_member(members, keys);
  if (!labels && members.size() > 1) return labels_by_name(members, reading.scratch);
  LabelFile file{labels_in(labels.value_or(members.front()), reading.scratch), std::move(keys)};
  std::erase_if(file.keys, [&](const KeyColumn& each) {
    return each.title == column || std::ssize(each.values) != file.labels.count;
  });
  return file;
}

ClassLabels read_label_file(const StoredSamples& source, const std::string& column,
                            Reading& reading) {
  const Path path = reading.request.labels;
  auto members = list_array_folder(path, ArraySize::any);
  Blob bytes = members ? Blob() : map_file(path);
  return using_file(path, [&] {
    if (!members) {
      bytes = unwrap(bytes, reading.scratch);
      members = list_arrays(bytes, path, reading.scratch);
    }
    return join_labels(members ? labels_among(*members, column, reading)
                               : read_csv_labels(bytes, column, source, reading),
                       source, reading);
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
    if (auto members = list_array_folder(path, ArraySize::any))
      return samples_in(std::move(*members), reading);
    if (is_folder || is_image(packed.view())) return list_images(path, reading);
    const Blob bytes = unwrap(packed, reading.scratch);
    if (auto members = list_arrays(bytes, path, reading.scratch))
      return samples_in(std::move(*members), reading);
    return read_csv_samples(bytes, reading);
  });
}

std::optional<ClassLabels> find_labels(const StoredSamples& source, Reading& reading) {
  const DataRequest& request = reading.request;
  const std::string column = source.took_label_column ? "" : request.label_column;
  if (!request.labels.empty()) {
    if (source.labels || source.label_array)
      reading.warnings.emplace_back("the data's own labels give way to those of --labels");
    return read_label_file(source, column, reading);
  }
  if (!column.empty()) {
    throw InputError(fmt::format("--label-column is for tables, and {} is not one; leave it out",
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
