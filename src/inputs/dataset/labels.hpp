#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "inputs/dataset/array.hpp"
#include "inputs/unpack.hpp"

namespace infermeter {

/// The class of each sample.
struct ClassLabels {
  std::optional<int64_t> count;
  std::optional<Array> values;  ///< of whole numbers; nothing when there is a fault
  std::vector<std::string> class_names;
  /// Why they cannot be used. Calibration needs no labels, so this waits until they are asked for.
  std::string fault;
  /// Why they can only be looked up among named classes, as with -1, or names mixed with numbers.
  std::string numbering_fault;
  /// The fault of each name such as `nan`, which is a missing label unless `--classes` lists it.
  std::map<std::string, std::string> faults_unless_listed;
  std::vector<std::string> folders;    ///< in sorted order, where the labels come from those
  bool may_start_with_header = false;  ///< the first is a 0, which pandas writes as a title
};

/// Gathers labels, which are whole numbers or names. The first bad one becomes the fault.
class LabelWriter {
 public:
  /// A label's place is counted in `unit`, such as `line`.
  LabelWriter(Scratch& scratch, std::string unit);

  void add_number(double value, int64_t place);
  void add_name(const std::string& name, int64_t place);
  /// Adds a name that is spelled just as an earlier one was; false for any other text.
  bool add_again(const std::string& name);
  void add_fault(const std::string& fault, int64_t place) { add(0, place, fault); }
  /// Adds a number or a name, whichever the text spells.
  void add_text(const std::string& text, int64_t place);
  /// Names are numbered in sorted order. Among names, a number is a name too.
  ClassLabels finish();

 private:
  struct Name {
    std::string spelling;
    int64_t code;  // below every number
  };

  void add(int64_t label, int64_t place, std::string_view fault);
  void doubt_numbering(int64_t place, const std::string& fault);

  Scratch& scratch_;
  std::string unit_;
  Spool spool_;
  int64_t count_ = 0;
  std::map<std::string, Name> names_;               // by their composed form
  std::unordered_map<std::string, int64_t> codes_;  // by spelling
  std::string fault_;
  std::string numbering_fault_;
  std::map<std::string, std::string> faults_unless_listed_;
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

std::vector<int64_t> all_labels(const ClassLabels& labels);
std::set<int64_t> distinct_labels(const ClassLabels& labels);
ClassLabels select_labels(ClassLabels labels, std::span<const int64_t> rows, Scratch& scratch);

/// Throws InputError, naming the sample, unless every label is below `classes`.
void check_label_range(const ClassLabels& labels, int64_t classes);

}  // namespace infermeter
