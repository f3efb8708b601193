#include "inputs/dataset/data_set.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <future>
#include <numeric>
#include <thread>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/dataset/feeds.hpp"
#include "inputs/dataset/image.hpp"
#include "inputs/dataset/image_feed.hpp"
#include "inputs/tensor_files.hpp"

namespace infermeter {
namespace {

// Takes the name off `NAME=FILE`, and leaves the reading just that input.
Path resolve_name(Reading& reading) {
  const std::string& argument = reading.request.data;
  std::error_code error;
  if (std::filesystem::exists(argument, error)) return argument;
  for (const auto& [name, path] : readings_of(argument)) {
    const auto input = reading.find(name);
    if (name.empty() || (!input && !std::filesystem::exists(path, error))) continue;
    if (!input) {
      throw InputError(fmt::format("{} in {} is no input that data can feed; those are {}",
                                   quote(name), quote(argument), reading.describe_inputs()));
    }
    reading.inputs = {SampleSpec(reading.inputs[*input])};
    return path;
  }
  return argument;
}

// The counts of samples and of labels can show whether a first row of 0, 1, 2, ... is a header.
void settle_numbered_header(const Path& path, StoredSamples& source, const ClassLabels& labels,
                            Reading& reading) {
  if (source.numbered_columns == 0 || !labels.count) return;
  if (source.rows == *labels.count + 1) {
    reading.starts_with_header = true;
    source = open_source(path, reading);
  } else if (reading.request.labels.empty()
                 ? source.numbered_columns > 2
                 : source.numbered_columns > 1 && labels.may_start_with_header) {
    reading.doubts.push_back(
        fmt::format("the first row of {} is 0, 1, 2, ..., which could be a header or a sample; "
                    "give the columns titles that are not numbers",
                    quote(path.string())));
  }
}

ClassLabels without_header(const ClassLabels& labels, Reading& reading) {
  std::vector<int64_t> rows(*labels.count - 1);
  std::iota(rows.begin(), rows.end(), 1);
  add_new(reading.warnings, std::string(numbered_header_note));
  return select_labels(labels, rows, reading.scratch);
}

void check_preparation_applies(const Preparation& preparation, bool has_images,
                               const std::vector<SampleSpec>& fed) {
  if (changes_values(preparation) && std::ranges::none_of(fed, is_floating, &SampleSpec::type)) {
    throw InputError(fmt::format(
        "--scale, --mean and --std apply to floating-point inputs, but {} is {}; leave them out",
        quote(fed.front().name), name_of(fed.front().type)));
  }
  const bool is_for_images = !preparation.resize.empty() || !preparation.crop.empty() ||
                             preparation.bgr || preparation.pixel_bits > 0 ||
                             !preparation.background.empty();
  if (is_for_images && !has_images) {
    throw InputError(
        "--resize, --crop, --bgr, --pixel-bits and --background apply to PNG and JPEG files, not "
        "to arrays; leave them out");
  }
}

ClassLabels unless_missing(ClassLabels labels, const ClassList& classes) {
  for (const auto& [name, fault] : labels.faults_unless_listed) {
    if (!classes.find(name)) return {.count = labels.count, .fault = fault};
  }
  return labels;
}

// Notes and results that lie among the data are no part of it.
bool can_hold_samples(const Path& entry) try {
  const std::string extension = lower(entry.extension().string());
  std::error_code error;
  return extension == ".npy" || extension == ".pb" || has_image_extension(extension) ||
         std::filesystem::is_directory(entry, error) || is_image(map_file(entry).view());
} catch (const InputError&) {
  return false;
}

std::string digest_of(const DataRequest& request, const std::stop_token& stop) {
  const auto parts = map_list(request.files(), [&](const Path& path) {
    return digest_unmapped(path, {can_hold_samples, stop});
  });
  return digest(Blob(join(parts, " ") + request.label_column));
}

}  // namespace

struct DataSet::State {
  std::optional<ImageFeed> images;
  std::vector<ArrayFeed> arrays;  // where there are no images
  std::optional<ClassLabels> labels;
  std::optional<int64_t> kept;  // the number of samples, where later ones are left out
  Preparation preparation;
  std::vector<SampleSpec> inputs;
  std::vector<std::string> warnings;
  std::vector<std::string> unused_names;
  std::vector<std::string> doubts;
  ClassList classes;
  Path path;
  Path labels_path;
  std::optional<std::set<int64_t>> distinct_labels;
  std::shared_future<std::string> files_digest;
  std::jthread digester;

  const ClassLabels& usable_labels() const {
    if (!labels) throw file_error(path, "it has no labels; pass --labels FILE");
    if (!labels->values) throw file_error(labels_path, labels->fault);
    return *labels;
  }
};

DataSet::DataSet(const DataRequest& request, const std::vector<SampleSpec>& inputs,
                 Scratch& scratch)
    : state_(std::make_unique<State>()) {
  check_preparation(request.preparation);
  if (inputs.empty()) throw InputError("the model has no input that data could feed");
  std::packaged_task<std::string(std::stop_token)> digest_files(
      std::bind_front(digest_of, request));
  state_->files_digest = digest_files.get_future();
  state_->digester = std::jthread(std::move(digest_files));
  Reading reading{request, inputs, scratch, state_->warnings, state_->doubts};
  state_->preparation = request.preparation;
  state_->path = resolve_name(reading);
  state_->labels_path = request.labels.empty() ? state_->path : Path(request.labels);
  if (!request.classes.empty()) {
    const Blob bytes = map_file(request.classes);
    state_->classes = using_file(request.classes, [&] { return parse_class_list(bytes.view()); });
  }
  StoredSamples source = open_source(state_->path, reading);
  auto& labels = state_->labels = find_labels(source, reading);
  state_->classes = state_->classes.as_spelled_in(class_names());
  if (labels) labels = unless_missing(*labels, state_->classes);
  if (labels) settle_numbered_header(state_->path, source, *labels, reading);
  if (source.images) {
    state_->inputs.push_back(state_->images.emplace(*source.images, reading).input());
  } else {
    const auto count = source.rows || !labels ? source.rows : labels->count;
    state_->arrays =
        using_file(state_->path, [&] { return make_feeds(source.members, count, reading); });
  }
  for (const ArrayFeed& feed : state_->arrays) state_->inputs.push_back(feed.converter.input());
  check_preparation_applies(request.preparation, source.images.has_value(), state_->inputs);
  if (!request.labels.empty()) state_->usable_labels();
  if (labels && labels->may_start_with_header && labels->count == size() + 1)
    labels = without_header(*labels, reading);
  append(state_->warnings, state_->doubts);
  state_->unused_names = reading.unused_names;
  if (labels && labels->count.value_or(size()) != size()) {
    // Samples that were left out are the likelier cause.
    check_beyond_doubt();
    throw InputError(fmt::format("{} holds {}, but {} holds {}; give one label for each sample",
                                 quote(state_->path.string()), plural(size(), "sample"),
                                 request.labels.empty() ? "it" : quote(request.labels),
                                 plural(*labels->count, "label")));
  }
  if (request.most_samples && *request.most_samples < size()) keep_first(*request.most_samples);
}

void DataSet::keep_first(int64_t count) {
  state_->kept = count;
  if (!has_labels() || !state_->labels->values) return;
  std::set<int64_t> seen;
  for_each_run(count, 1, [&](std::span<const int64_t> run) {
    for (const int64_t label : labels(run)) seen.insert(label);
  });
  if (seen.size() == distinct_labels().size()) return;
  state_->warnings.push_back(fmt::format(
      "only {} of the data's {} classes are among its first {}; shuffle it, or raise --samples",
      seen.size(), distinct_labels().size(), plural(count, "sample")));
}

DataSet::DataSet(DataSet&&) noexcept = default;
DataSet::~DataSet() = default;

int64_t DataSet::size() const {
  if (state_->kept) return *state_->kept;
  return state_->images ? state_->images->size() : state_->arrays.front().fit.count;
}

const std::vector<SampleSpec>& DataSet::inputs() const { return state_->inputs; }

TensorMap DataSet::read(std::span<const int64_t> indices) const {
  TensorMap tensors;
  if (state_->images) tensors[state_->images->input().name] = state_->images->read(indices);
  for (const ArrayFeed& feed : state_->arrays) {
    tensors[feed.converter.input().name] =
        using_file(state_->path, [&] { return feed.read(indices); });
  }
  return tensors;
}

void DataSet::read_into(size_t input, std::span<const int64_t> indices,
                        std::span<char* const> batches) const {
  if (state_->images) return state_->images->read_into(indices, batches);
  const size_t batch = indices.size() / batches.size();
  using_file(state_->path, [&] {
    for (size_t at = 0; at < batches.size(); ++at)
      state_->arrays[input].read_into(indices.subspan(at * batch, batch), batches[at]);
  });
}

bool DataSet::has_labels() const { return state_->labels.has_value(); }

std::vector<int64_t> DataSet::labels(std::span<const int64_t> indices) const {
  return state_->usable_labels().values->integers(indices);
}

void DataSet::check_labels(int64_t classes) const {
  const ClassLabels& labels = state_->usable_labels();
  if (labels.numbering_fault.empty() && *distinct_labels().rbegin() < classes) return;
  using_file(state_->labels_path, [&] { check_label_range(labels, classes); });
}

const std::vector<std::string>& DataSet::class_names() const {
  static const std::vector<std::string> none;
  return has_labels() ? state_->labels->class_names : none;
}

const std::set<int64_t>& DataSet::distinct_labels() const {
  auto& known = state_->distinct_labels;
  return known ? *known : known.emplace(infermeter::distinct_labels(state_->usable_labels()));
}

const std::vector<std::string>& DataSet::class_folders() const {
  return state_->usable_labels().folders;
}

const ClassList& DataSet::listed_classes() const { return state_->classes; }

void DataSet::check_beyond_doubt() const {
  if (!state_->doubts.empty()) throw InputError(state_->doubts.front());
}

std::string DataSet::files_digest() const { return state_->files_digest.get(); }

std::string DataSet::digest() const {
  const auto& [scale, mean, deviation, resize, crop, bgr, layout, pixel_bits, background] =
      state_->preparation;
  std::string text =
      fmt::format("{} {} {} {} {} {} {}{}{}{}", scale, mean, deviation, resize, crop, bgr,
                  class_names(), layout, background, join(state_->classes.names(), "\n"));
  for (const SampleSpec& input : inputs())
    text += fmt::format("|{} {} {}", input.name, name_of(input.type), input.shape);
  text += fmt::format("|{} {}", pixel_bits, files_digest());
  if (state_->kept) text += fmt::format("|{}", *state_->kept);
  return infermeter::digest(Blob(std::move(text)));
}

const std::vector<std::string>& DataSet::warnings() const { return state_->warnings; }

const std::vector<std::string>& DataSet::unused_names() const { return state_->unused_names; }

std::vector<Path> DataRequest::files() const {
  std::vector<Path> paths = {labels, classes};
  for (const NamedPath& each : readings_of(data)) paths.push_back(each.path);
  std::erase(paths, Path());
  return paths;
}

}  // namespace infermeter
