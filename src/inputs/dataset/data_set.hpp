#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/scratch.hpp"
#include "base/tensor.hpp"
#include "inputs/dataset/names.hpp"

namespace infermeter {

/// How stored values become a model's. A floating-point input gets (x * scale - mean) / deviation.
struct Preparation {
  double scale = 1;
  std::vector<double> mean{0};       ///< one value, or one for each channel
  std::vector<double> deviation{1};  ///< likewise
  Shape resize;        ///< of images: the shorter side, or the height and the width; empty to fit
  Shape crop;          ///< from the centre of images: the side, or the height and the width
  bool bgr = false;    ///< whether the model takes an image's blue channel first
  std::string layout;  ///< `chw` or `hwc`, for the side whose shape does not show it
  int64_t pixel_bits = 0;  ///< 8 or 16, which makes white 255 or 65535; 0 to tell from the rest
  std::string background;  ///< `white` or `black`, behind what is transparent
};

struct DataRequest {
  std::string data;          ///< a file or a folder
  std::string labels;        ///< a file, where the data holds none
  std::string label_column;  ///< a title, a number from 1, or the name of an array
  Preparation preparation;
  std::string classes;                    ///< a file that names them in the model's order
  std::optional<int64_t> most_samples{};  ///< those after them are left out

  /// Every path that it can mean, since only a model tells where the name in `NAME=FILE` ends.
  std::vector<Path> files() const;
};

/// What one of a model's inputs takes for one sample.
struct SampleSpec {
  std::string name;
  ElementType type = ElementType::undefined;
  Shape shape;  ///< without the batch axis; open sizes are negative
};

/// Samples, with or without labels, that are read a few at a time and in any order. Memory does not
/// grow with their number.
class DataSet {
 public:
  /// Goes through the data once, so that a fault shows before any model runs. Data that cannot be
  /// read in place is unpacked into `scratch`, which must outlive this. Throws InputError.
  DataSet(const DataRequest& request, const std::vector<SampleSpec>& inputs, Scratch& scratch);
  DataSet(DataSet&&) noexcept;
  ~DataSet();

  int64_t size() const;
  /// The inputs that the data feeds, with every size known. The others are the caller's to fill.
  const std::vector<SampleSpec>& inputs() const;
  /// For each of those inputs, the samples at `indices` along a new first axis. Throws InputError.
  TensorMap read(std::span<const int64_t> indices) const;
  /// The same for one of those inputs, by its place, unless it takes strings. The samples are
  /// shared out evenly among `batches`, and written there end to end. One thread may do this while
  /// another asks for labels.
  void read_into(size_t input, std::span<const int64_t> indices,
                 std::span<char* const> batches) const;

  bool has_labels() const;
  std::vector<int64_t> labels(std::span<const int64_t> indices) const;
  /// Throws InputError, naming the sample, unless every label is from 0 to `classes` - 1.
  void check_labels(int64_t classes) const;
  /// By label, where the data names its classes; else empty.
  const std::vector<std::string>& class_names() const;
  const std::set<int64_t>& distinct_labels() const;
  /// In sorted order, where the labels come from folders.
  const std::vector<std::string>& class_folders() const;
  /// Those of the request's file, if it has one.
  const ClassList& listed_classes() const;
  /// Throws InputError, naming the flag to pass, if the data could only be read by a guess.
  void check_beyond_doubt() const;

  /// Of the request's files and its label column, as they were when this was made.
  std::string files_digest() const;
  /// Changes when the samples, the labels or the preparation do.
  std::string digest() const;
  /// What a user should know of how the data was taken.
  const std::vector<std::string>& warnings() const;
  /// Of the arrays or columns that are for none of the inputs.
  const std::vector<std::string>& unused_names() const;

 private:
  void keep_first(int64_t count);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace infermeter
