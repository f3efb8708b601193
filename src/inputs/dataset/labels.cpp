#include "inputs/dataset/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/dataset/fit.hpp"
#include "inputs/dataset/names.hpp"
#include "inputs/values.hpp"

namespace infermeter {
namespace {

constexpr size_t max_class_names = 1'000'000;

Array list_of(Spool& spool, int64_t count) {
  return Array(Tensor{ElementType::int64, {count}, spool.finish(), {}});
}

// It would make a class of its own, and so shift the numbers of those after it.
std::string find_second_spelling(const std::vector<std::string>& names) {
  std::map<std::string, std::string> by_gist;
  for (const std::string& name : names) {
    std::string gist = folded(name);
    if (gist.ends_with('.')) gist.pop_back();
    const auto [first, is_new] = by_gist.emplace(gist, name);
    // The letters `a` and `A` may well be two classes.
    if (is_new || text_width(gist) < 2) continue;
    return fmt::format(
        "the labels {} and {} seem to be one class; spell them alike, or pass --classes",
        quote(first->second), quote(name));
  }
  return {};
}

void add_row(LabelWriter& writer, const Tensor& rows, int64_t row, int64_t sample) {
  const int64_t length = rows.shape[1];
  const auto value = [&](int64_t column) { return value_at(rows, row * length + column); };
  if (rows.type == ElementType::string) {
    writer.add_text(rows.strings[row], sample);
  } else if (length == 1) {
    writer.add_number(value(0), sample);
  } else if (const auto hot = one_hot_place(length, value)) {
    writer.add_number(static_cast<double>(*hot), sample);
  } else {
    throw InputError(fmt::format(
        "the labels have {} values for each sample, but those of sample {} are not one-hot; give "
        "one class for each",
        length, sample));
  }
}

// Such a list needs no copy.
bool holds_class_numbers(const Array& array, int64_t count) {
  bool is_such = array.is_plain();
  std::vector<double> values;
  for_each_run(is_such ? count : 0, 1, [&](std::span<const int64_t> run) {
    values.resize(run.size());
    const Blob stored = Blob::borrow(array.stored_rows(run.front(), std::ssize(run), 1, 1));
    load_values(array.type(), stored.data(), values);
    is_such = is_such && are_whole(values, 0, 0x1p53 - 1);
  });
  return is_such;
}

}  // namespace

LabelWriter::LabelWriter(Scratch& scratch, std::string unit)
    : scratch_(scratch), unit_(std::move(unit)), spool_(scratch) {}

void LabelWriter::add(int64_t label, int64_t place, std::string_view fault) {
  ++count_;
  if (fault_.empty() && !fault.empty()) fault_ = fmt::format("{} {} has {}", unit_, place, fault);
  spool_.write_number(label);
}

void LabelWriter::doubt_numbering(int64_t place, const std::string& fault) {
  if (numbering_fault_.empty()) numbering_fault_ = fmt::format("{} {} has {}", unit_, place, fault);
}

void LabelWriter::add_number(double value, int64_t place) {
  if (!(std::abs(value) <= 0x1p53) || value != std::floor(value))
    return add_fault(fmt::format("the label {}; labels are whole numbers or names", value), place);
  if (value < 0 && numbering_fault_.empty()) {
    doubt_numbering(
        place, fmt::format("the label {}; number the classes from 0, or pass --classes", value));
  }
  if (!names_.empty() && numbering_fault_.empty()) {
    doubt_numbering(
        place,
        fmt::format(
            "the label {}, but an earlier one is the name {}; use one kind, or pass --classes",
            value, quote(names_.begin()->first)));
  }
  add(static_cast<int64_t>(value), place, "");
}

void LabelWriter::add_name(const std::string& name, int64_t place) {
  if (name.empty() || !fault_.empty())
    return add_fault("no label; give one, or leave that sample out", place);
  if (!std::isfinite(parse_double(name).value_or(0)) && !faults_unless_listed_.contains(name)) {
    faults_unless_listed_[name] = fmt::format(
        "{} {} has the label {}; give it a class, or if that is one, list it in --classes", unit_,
        place, name);
  }
  if (names_.empty() && count_ > 0) {
    doubt_numbering(place,
                    "the label " + quote(name) +
                        ", but those before it are numbers; use one kind, or pass --classes");
  }
  auto& [form, known] =
      *names_.try_emplace(composed(name), name, INT64_MIN + std::ssize(names_)).first;
  if (known.spelling != name) known.spelling = form;
  codes_.emplace(name, known.code);
  add(known.code, place,
      names_.size() > max_class_names ? "a class past the limit of a million" : "");
}

bool LabelWriter::add_again(const std::string& name) {
  const auto known = codes_.find(name);
  if (known != codes_.end()) add(known->second, 0, {});
  return known != codes_.end();
}

void LabelWriter::add_text(const std::string& text, int64_t place) {
  if (add_again(text)) return;
  if (const auto number = parse_double(text); number && std::isfinite(*number))
    return add_number(*number, place);
  if (is_utf8(text)) return add_name(text, place);
  add_fault(
      fmt::format("the label {}, which is not UTF-8; save the labels as Unicode text", quote(text)),
      place);
}

ClassLabels LabelWriter::finish() {
  if (!fault_.empty()) return {.count = count_, .fault = fault_};
  ClassLabels labels{.count = count_,
                     .values = list_of(spool_, count_),
                     .numbering_fault = numbering_fault_,
                     .faults_unless_listed = faults_unless_listed_};
  if (names_.empty()) return labels;
  std::map<std::string, int64_t> codes;
  for (const auto& [form, name] : names_) codes[name.spelling] = name.code;
  for (const int64_t label : distinct_labels(labels)) {
    if (label >= INT64_MIN + std::ssize(names_)) codes[std::to_string(label)] = label;
  }
  std::map<int64_t, int64_t> sorted_place;
  for (const auto& [name, code] : codes) {
    sorted_place[code] = std::ssize(labels.class_names);
    labels.class_names.push_back(name);
  }
  if (numbering_fault_.empty()) labels.numbering_fault = find_second_spelling(labels.class_names);
  Spool sorted(scratch_);
  for_each_run(count_, 1, [&](std::span<const int64_t> run) {
    for (const int64_t code : labels.values->integers(run))
      sorted.write_number(sorted_place.at(code));
  });
  labels.values = list_of(sorted, count_);
  return labels;
}

ClassLabels labels_from(const Array& array, Scratch& scratch) {
  const Shape& shape = array.shape();
  const int64_t count = shape.empty() ? 1 : shape.front();
  const Shape row = shape.empty() ? shape : squeezed({shape.begin() + 1, shape.end()});
  const int64_t length = element_count(row);
  if (length == 0 || row.size() > (array.type() == ElementType::string ? 0U : 1U)) {
    return {.fault =
                fmt::format("the labels are {}; give one class for each sample, or one-hot rows",
                            format_shape(shape))};
  }
  if (length == 1 && holds_class_numbers(array, count)) return {.count = count, .values = array};
  LabelWriter writer(scratch, "sample");
  try {
    for_each_run(count, length, [&](std::span<const int64_t> run) {
      const Tensor rows = array.rows(run, length);
      for (int64_t at = 0; at < std::ssize(run); ++at) add_row(writer, rows, at, run[at]);
    });
  } catch (const InputError& error) {
    return {.fault = error.what()};
  }
  return writer.finish();
}

std::vector<int64_t> all_labels(const ClassLabels& labels) {
  std::vector<int64_t> all;
  for_each_run(*labels.count, 1,
               [&](std::span<const int64_t> run) { append(all, labels.values->integers(run)); });
  return all;
}

std::set<int64_t> distinct_labels(const ClassLabels& labels) {
  std::set<int64_t> distinct;
  // It spares the set nearly all the repeats. No label is as great as its first values.
  std::vector<int64_t> recent(UINT16_MAX + 1, INT64_MAX);
  for_each_run(*labels.count, 1, [&](std::span<const int64_t> run) {
    for (const int64_t label : labels.values->integers(run)) {
      int64_t& last = recent[static_cast<uint16_t>(label)];
      if (std::exchange(last, label) != label) distinct.insert(label);
    }
  });
  return distinct;
}

ClassLabels select_labels(ClassLabels labels, std::span<const int64_t> rows, Scratch& scratch) {
  const std::vector<int64_t> all = all_labels(labels);
  Spool chosen(scratch);
  for (const int64_t row : rows) chosen.write_number(all[row]);
  labels.count = std::ssize(rows);
  labels.values = list_of(chosen, *labels.count);
  labels.may_start_with_header = false;
  return labels;
}

void check_label_range(const ClassLabels& labels, int64_t classes) {
  if (!labels.numbering_fault.empty()) throw InputError(labels.numbering_fault);
  std::optional<std::pair<int64_t, int64_t>> beyond;
  int64_t least = INT64_MAX;
  int64_t most = 0;
  for_each_run(*labels.count, 1, [&](std::span<const int64_t> run) {
    const auto values = labels.values->integers(run);
    for (size_t at = 0; at < run.size(); ++at) {
      if (values[at] >= classes && !beyond) beyond = {run[at], values[at]};
      least = std::min(least, values[at]);
      most = std::max(most, values[at]);
    }
  });
  if (!beyond) return;
  const auto [sample, label] = *beyond;
  const auto& names = labels.class_names;
  throw InputError(fmt::format(
      "sample {} has the label {}{}, which is out of range for the model's {}, 0 to {}; {}", sample,
      label, names.empty() ? "" : " (" + quote(names[label]) + ")",
      plural(classes, "class", "classes"), classes - 1,
      least == 1 && most == classes
          ? "the labels seem to count from 1, so subtract 1, or pass --classes"
          : "check that the labels are this model's, or pass --classes"));
}

}  // namespace infermeter
