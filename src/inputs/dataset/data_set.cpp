#include "inputs/dataset/data_set.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "inputs/dataset/contents.hpp"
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

void check_preparation_applies(const Preparation& preparation, const Contents& contents,
                               const std::vector<SampleSpec>& fed) {
  if (changes_values(preparation) && std::ranges::none_of(fed, is_floating, &SampleSpec::type)) {
    throw InputError(fmt::format(
        "--scale, --mean and --std apply to floating-point inputs, but {} is {}; leave them out",
        quote(fed.front().name), name_of(fed.front().type)));
  }
  const bool is_for_images =
      !preparation.resize.empty() || !preparation.crop.empty() || preparation.bgr;
  if (is_for_images && !contents.images) {
    throw InputError(
        "--resize, --crop and --bgr apply to PNG and JPEG files, not to arrays; leave them out");
  }
}

}  // namespace

struct DataSet::State {
  Contents contents;
  Preparation preparation;
  std::vector<SampleSpec> inputs;
  std::vector<std::string> warnings;
  Path path;
  Path labels_path;

  const ClassLabels& usable_labels() const {
    if (!contents.labels) throw file_error(path, "it has no labels; pass --labels FILE");
    if (!contents.labels->values) throw file_error(labels_path, contents.labels->fault);
    return *contents.labels;
  }
};

DataSet::DataSet(const DataRequest& request, const std::vector<SampleSpec>& inputs,
                 Scratch& scratch)
    : state_(std::make_unique<State>()) {
  check_preparation(request.preparation);
  if (inputs.empty()) throw InputError("the model has no input that data could feed");
  Reading reading{request, inputs, scratch, state_->warnings};
  state_->preparation = request.preparation;
  state_->path = resolve_name(reading);
  state_->labels_path = request.labels.empty() ? state_->path : Path(request.labels);
  state_->contents = open_contents(state_->path, reading);

  const Contents& contents = state_->contents;
  if (contents.images) state_->inputs.push_back(contents.images->input());
  for (const ArrayFeed& feed : contents.arrays) state_->inputs.push_back(feed.converter.input());
  check_preparation_applies(request.preparation, contents, state_->inputs);
  if (!request.labels.empty()) state_->usable_labels();
  if (contents.labels && contents.labels->count.value_or(size()) != size()) {
    throw InputError(fmt::format("{} holds {}, but {} holds {}; give one label for each sample",
                                 quote(state_->path.string()), plural(size(), "sample"),
                                 request.labels.empty() ? "it" : quote(request.labels),
                                 plural(*contents.labels->count, "label")));
  }
}

DataSet::DataSet(DataSet&&) noexcept = default;
DataSet::~DataSet() = default;

int64_t DataSet::size() const {
  const Contents& contents = state_->contents;
  return contents.images ? contents.images->size() : contents.arrays.front().fit.count;
}

const std::vector<SampleSpec>& DataSet::inputs() const { return state_->inputs; }

TensorMap DataSet::read(std::span<const int64_t> indices) const {
  const Contents& contents = state_->contents;
  TensorMap tensors;
  if (contents.images) tensors[contents.images->input().name] = contents.images->read(indices);
  for (const ArrayFeed& feed : contents.arrays) {
    tensors[feed.converter.input().name] =
        using_file(state_->path, [&] { return feed.read(indices); });
  }
  return tensors;
}

bool DataSet::has_labels() const { return state_->contents.labels.has_value(); }

std::vector<int64_t> DataSet::labels(std::span<const int64_t> indices) const {
  return to_ints(state_->usable_labels().values->rows(indices, 1));
}

void DataSet::check_labels(int64_t classes) const {
  const ClassLabels& labels = state_->usable_labels();
  using_file(state_->labels_path, [&] { check_label_range(labels, classes); });
}

const std::vector<std::string>& DataSet::class_names() const {
  static const std::vector<std::string> none;
  return has_labels() ? state_->contents.labels->class_names : none;
}

std::string DataSet::digest() const {
  const Contents& contents = state_->contents;
  const auto& [scale, mean, deviation, resize, crop, bgr] = state_->preparation;
  std::string text =
      fmt::format("{} {} {} {} {} {} {}", scale, mean, deviation, resize, crop, bgr, class_names());
  for (const SampleSpec& input : inputs())
    text += fmt::format("|{} {} {}", input.name, name_of(input.type), input.shape);
  for (const ArrayFeed& feed : contents.arrays) text += "|" + feed.array.digest();
  if (contents.images) text += "|" + contents.images->digest();
  if (contents.labels && contents.labels->values) text += "|" + contents.labels->values->digest();
  return infermeter::digest(Blob(std::move(text)));
}

const std::vector<std::string>& DataSet::warnings() const { return state_->warnings; }

std::vector<Path> DataRequest::files() const {
  std::vector<Path> paths = {labels};
  for (const NamedPath& each : readings_of(data)) paths.push_back(each.path);
  std::erase(paths, Path());
  return paths;
}

}  // namespace infermeter
