#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/using_file.hpp"
#include "inputs/dataset/data_set.hpp"
#include "inputs/dataset/labels.hpp"
#include "inputs/given.hpp"
#include "inputs/members.hpp"

namespace infermeter {

/// What the readers of every format share while a data set is opened.
struct Reading {
  const DataRequest& request;
  std::vector<SampleSpec> inputs;  ///< those that the data may feed
  Scratch& scratch;
  std::vector<std::string>& warnings;

  /// The input of that name, by the rules of `--inputs`.
  std::optional<size_t> find(const std::string& name) const { return find_input(inputs, name); }
  /// `'x' (1x28x28), 'mask' (?)`, for messages.
  std::string describe_inputs() const;
};

/// The paths of images, which are kept on disk.
class ImageFolder {
 public:
  /// `spans` has the offset and the length of each path in `text`.
  ImageFolder(Blob text, Array spans) : text_(std::move(text)), spans_(std::move(spans)) {}

  int64_t size() const { return spans_.shape().front(); }
  Path path(int64_t index) const;

 private:
  Pager text_;
  Array spans_;
};

/// The samples of a file or a folder, before they are given to inputs.
struct StoredSamples {
  std::optional<ImageFolder> images;
  std::vector<Member> members;
  std::optional<Member> label_array;
  std::optional<ClassLabels> labels;
  std::optional<int64_t> rows;  ///< of a CSV file
};

// The functions below throw InputError.

/// Opens a file or a folder, of whichever format.
StoredSamples open_source(const Path& path, Reading& reading);
/// Those of the request's file of labels, or else the source's own.
std::optional<ClassLabels> find_labels(const StoredSamples& source, Reading& reading);

/// Lists a folder of class folders, a flat folder of images, or one image.
StoredSamples list_images(const Path& path, Reading& reading);

/// Whether it is a `.pb` file, or a folder of those or of `test_data_set_N` folders.
bool is_onnx_test_data(const Path& path);
/// Joins what `read_inputs` found there into an array for each input.
StoredSamples join_test_sets(const std::vector<GivenTensor>& tensors, Reading& reading);

/// Reads a table with a sample in each row, into a matrix for each input that is fed.
StoredSamples read_csv_samples(const Blob& text, Reading& reading);
/// Reads a text file with a label, a key and a label, or a one-hot row on each line. `column`, if
/// not empty, says where the label is. A key counts up, or is the name of the image in that place.
ClassLabels read_csv_labels(const Blob& text, const std::string& column,
                            const StoredSamples& source, Scratch& scratch);

}  // namespace infermeter
