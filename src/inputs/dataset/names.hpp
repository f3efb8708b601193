#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensor.hpp"
#include "inputs/titles.hpp"

namespace infermeter {

// The names of classes, samples and columns, as people and their tools spell them.

/// Unicode's composed form. Text that is not UTF-8 stays as it is.
std::string composed(std::string_view text);
/// The same without letter case, and with one space for each run of them.
std::string folded(std::string_view text);
/// One spelling for those that mean the same: `7` for `007` and `7.0`, and `1` for `true`.
std::string key_of(std::string_view text);
/// An element of a tensor of names or of numbers.
std::string text_at(const Tensor& tensor, int64_t index);

/// A name such as `img12.png`, taken apart so that it sorts after `img9.png`.
struct NumberedName {
  explicit NumberedName(std::string_view name);
  auto operator<=>(const NumberedName&) const = default;

  std::string pattern;  ///< with a 0 for each number
  std::vector<double> numbers;
};

/// Whether the name ends as that of a PNG or JPEG file does.
bool has_image_extension(std::string_view name);

/// Classes in a model's order.
class ClassList {
 public:
  ClassList() = default;
  /// `lines`, if any, are the same names with their numbers in front.
  explicit ClassList(std::vector<std::string> names, std::vector<std::string> lines = {});

  const std::vector<std::string>& names() const { return names_; }
  int64_t size() const { return std::ssize(names_); }
  bool empty() const { return names_.empty(); }
  /// Whether any class is called something other than a number.
  bool has_words() const;
  /// The place of the only class of that name. Failing that, letter case and underscores do not
  /// count, and then `n01440764` finds `n01440764 tench`.
  std::optional<int64_t> find(std::string_view name) const;
  /// Where labels are whole lines, as in `1 day`, the numbers belong to the names.
  ClassList as_spelled_in(const std::vector<std::string>& labels) const;

 private:
  std::vector<std::string> names_;
  std::vector<std::string> lines_;
  std::map<std::string, int64_t> line_places_;
  std::map<std::pair<size_t, std::string>, std::optional<int64_t>> places_;  // by spelling
};

/// Reads one name a line; the lines may be numbered from 0. Throws InputError.
ClassList parse_class_list(std::string_view bytes);

}  // namespace infermeter
