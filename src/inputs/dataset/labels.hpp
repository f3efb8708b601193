#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "inputs/dataset/array.hpp"
#include "inputs/unpack.hpp"

namespace infermeter {

/// The class of each sample.
struct ClassLabels {
  std::optional<int64_t> count;
  std::optional<Array> values;  ///< int64; nothing when there is a fault
  std::vector<std::string> class_names;
  /// Why they cannot be used. Calibration needs no labels, so this waits until they are asked for.
  std::string fault;
};

/// Gathers labels, which are either all whole numbers or all names. The first bad one becomes the
/// fault.
class LabelWriter {
 public:
  /// A label's place is counted in `unit`, such as `line`.
  LabelWriter(Scratch& scratch, std::string unit);

  void add_number(double value, int64_t place);
  void add_name(const std::string& name, int64_t place);
  void add_fault(const std::string& fault, int64_t place) { add(0, place, fault); }
  /// Names are numbered in sorted order.
  ClassLabels finish();

 private:
  void add(int64_t label, int64_t place, const std::string& fault);

  Scratch& scratch_;
  std::string unit_;
  Spool spool_;
  int64_t count_ = 0;
  std::map<std::string, int64_t> arrivals_;  // of names
  std::string fault_;
};

/// The place of the 1, where all the other of `value(0)`, `value(1)`, ... are 0.
template <class Value>
std::optional<int64_t> one_hot_place(int64_t count, const Value& value) {
  std::optional<int64_t> hot;
  for (int64_t place = 0; place < count; ++place) {
    if (value(place) == 0) continue;
    if (value(place) != 1 || hot) return std::nullopt;
    hot = place;
  }
  return hot;
}

/// Reads labels of shape [N] or [N,1], or one-hot rows.
ClassLabels labels_from(const Array& array, Scratch& scratch);

/// Whether the name of an array or a column says that it holds labels: 0 if not, and the more the
/// surer.
int label_likelihood(std::string_view name);

/// Throws InputError, naming the sample, unless every label is below `classes`.
void check_label_range(const ClassLabels& labels, int64_t classes);

}  // namespace infermeter
