#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "inputs/dataset/data_set.hpp"
#include "result/accuracy.hpp"

namespace infermeter {

/// What a model shows of its classes.
struct ModelClasses {
  int64_t count = 0;            ///< 0 where it gives only a class
  ClassList own;                ///< what it calls them, unless that is 0, 1, 2, ... or is not known
  ClassList noted;              ///< by its exporter, in the metadata
  std::set<std::string> words;  ///< those that it answered with, where `own` is not known
};

/// How often each of the data's labels got each of the model's classes.
using Confusion = std::map<std::pair<int64_t, int64_t>, int64_t>;

/// Leads the data's labels and the model's answers to the same numbers: the places of the classes
/// in the model's order.
class ClassMap {
 public:
  ClassMap() = default;
  /// Throws InputError, which asks for `--classes`, where a label has no sure place.
  ClassMap(const DataSet& data, const ModelClasses& model);

  int64_t of_label(int64_t label) const { return places_.at(label); }
  /// Whether each label is its own place.
  bool keeps_labels() const;
  int64_t of_answer(const std::string& answer) const;
  /// Gives a class its name, or the number that the model calls it by.
  void describe(ClassScore& score) const;
  /// Whether names were given their places by sorting them.
  bool is_sorted() const { return is_sorted_; }
  /// Where the places were only assumed and the answers plainly follow others, what to tell the
  /// user.
  std::string doubt(const Confusion& confusion) const;
  /// Whether any answers could raise a doubt.
  bool can_doubt() const;

 private:
  using Places = std::map<int64_t, int64_t>;  // by label
  struct Rival {
    std::string reading;
    Places places;
  };

  bool look_up(const DataSet& data, const ClassList& list);
  bool find_by_name(const DataSet& data, const ModelClasses& model);
  void take_sorted(const DataSet& data, int64_t count);
  void take_numbers(const DataSet& data, int64_t count);

  ClassList own_;
  std::vector<std::string> names_;
  Places places_;
  std::vector<Rival> rivals_;
  bool is_sorted_ = false;
  bool assumes_order_ = false;
  mutable std::map<std::string, int64_t> answers_;
};

}  // namespace infermeter
