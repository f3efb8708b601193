#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/using_file.hpp"
#include "inputs/dataset/data_set.hpp"
#include "inputs/dataset/labels.hpp"
#include "inputs/dataset/names.hpp"
#include "inputs/given.hpp"
#include "inputs/members.hpp"

namespace infermeter {

/// What the readers of every format share while a data set is opened.
struct Reading {
  const DataRequest& request;
  std::vector<SampleSpec> inputs;  ///< those that the data may feed
  Scratch& scratch;
  std::vector<std::string>& warnings;
  /// What had to be guessed. Calibration can live with that, and scoring cannot.
  std::vector<std::string>& doubts;
  std::vector<std::string> unused_names{};  ///< of the arrays or columns that are for no input
  bool starts_with_header = false;  ///< whether a first row of 0, 1, 2, ... is known to be one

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

inline constexpr std::string_view numbered_header_note =
    "a first row of 0, 1, 2, ... is taken for the header that pandas writes, not for a sample";

/// What each sample, or each line of a file of labels, is called.
struct KeyColumn {
  std::string title;
  std::vector<std::string> values;
  bool is_index = false;  ///< it numbers the rows of a data frame, and is no id of their own
  bool is_guess = false;  ///< only its values suggest that it is one, so it need not find a partner
};

/// Whether the values are names or whole numbers, and hardly any comes twice.
bool could_be_keys(const std::vector<std::string>& values);

struct LabelFile {
  ClassLabels labels;
  std::vector<KeyColumn> keys;
  bool is_key_and_label = false;  ///< whether it has just those two columns
};

/// The samples of a file or a folder, before they are given to inputs.
struct StoredSamples {
  std::optional<ImageFolder> images;
  std::vector<Member> members;
  std::optional<Member> label_array;
  std::optional<ClassLabels> labels;
  std::optional<int64_t> rows;     ///< of a CSV file
  bool took_label_column = false;  ///< whether `--label-column` meant this file
  size_t numbered_columns = 0;     ///< where its first row could be a header of 0, 1, 2, ...
  std::vector<KeyColumn> keys;     ///< only where there is a file of labels to join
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
/// Reads a table with a label or a one-hot row on each line, and maybe the sample's name or id.
/// `column`, if not empty, says where the label is.
LabelFile read_csv_labels(const Blob& text, const std::string& column, const StoredSamples& source,
                          Reading& reading);
/// Puts the labels in the samples' order, by the names or the ids that both have.
ClassLabels join_labels(LabelFile file, const StoredSamples& source, Reading& reading);

}  // namespace infermeter
