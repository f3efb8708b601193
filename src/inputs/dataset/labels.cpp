#include "inputs/dataset/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "inputs/dataset/fit.hpp"

namespace infermeter {
namespace {

constexpr size_t max_class_names = 1'000'000;

// From the least sure to the surest.
constexpr auto label_titles = std::to_array<std::string_view>(
    {"y", "category", "targets", "target", "class", "label", "labels"});

Array list_of(Spool& spool, int64_t count) {
  return Array(Tensor{ElementType::int64, {count}, spool.finish(), {}});
}

// It would make a class of its own, and so shift the numbers of those after it.
std::string find_second_spelling(const std::map<std::string, int64_t>& names) {
  std::map<std::string, std::string> by_gist;
  for (const auto& [name, arrival] : names) {
    std::string gist = lower(one_line(name));
    if (gist.ends_with('.')) gist.pop_back();
    const auto [first, is_new] = by_gist.emplace(gist, name);
    // The letters `a` and `A` may well be two classes.
    if (is_new || gist.size() < 2) continue;
    return fmt::format(
        "the labels {} and {} seem to be one class; spell them alike, or give numbers",
        quote(first->second), quote(name));
  }
  return {};
}

void add_row(LabelWriter& writer, const Tensor& rows, int64_t row, int64_t sample) {
  const int64_t length = rows.shape[1];
  const auto value = [&](int64_t column) { return value_at(rows, row * length + column); };
  if (rows.type == ElementType::string) {
    const std::string& text = rows.strings[row];
    const auto number = parse_double(text);
    number ? writer.add_number(*number, sample) : writer.add_name(text, sample);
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

}  // namespace

LabelWriter::LabelWriter(Scratch& scratch, std::string unit)
    : scratch_(scratch), unit_(std::move(unit)), spool_(scratch) {}

void LabelWriter::add(int64_t label, int64_t place, const std::string& fault) {
  ++count_;
  if (fault_.empty() && !fault.empty()) fault_ = fmt::format("{} {} has {}", unit_, place, fault);
  spool_.write_number(label);
}

void LabelWriter::add_number(double value, int64_t place) {
  const bool is_class = value >= 0 && value <= 0x1p53 && value == std::floor(value);
  std::string fault;
  if (!is_class) fault = fmt::format("the label {}; labels are whole numbers from 0", value);
  if (!arrivals_.empty() && fault_.empty()) {
    fault = fmt::format("the label {}, but an earlier one is the name {}; use numbers or names",
                        value, quote(arrivals_.begin()->first));
  }
  add(is_class ? static_cast<int64_t>(value) : 0, place, fault);
}

void LabelWriter::add_name(const std::string& name, int64_t place) {
  if (name.empty() || !fault_.empty()) {
    add_fault("no label; give one, or leave that sample out", place);
  } else if (arrivals_.empty() && count_ > 0) {
    add_fault("the label " + quote(name) + ", but those before it are numbers; use one kind",
              place);
  } else {
    const int64_t arrival = arrivals_.try_emplace(name, std::ssize(arrivals_)).first->second;
    add(arrival, place,
        arrivals_.size() > max_class_names ? "a class past the limit of a million" : "");
  }
}

ClassLabels LabelWriter::finish() {
  if (fault_.empty()) fault_ = find_second_spelling(arrivals_);
  if (!fault_.empty()) return {.count = count_, .fault = fault_};
  ClassLabels labels{.count = count_, .values = list_of(spool_, count_)};
  if (arrivals_.empty()) return labels;
  std::vector<int64_t> sorted_place(arrivals_.size());
  for (const auto& [name, arrival] : arrivals_) {
    sorted_place[arrival] = std::ssize(labels.class_names);
    labels.class_names.push_back(name);
  }
  Spool sorted(scratch_);
  for_each_run(count_, 1, [&](std::span<const int64_t> run) {
    for (const int64_t arrival : to_ints(labels.values->rows(run, 1)))
      sorted.write_number(sorted_place[arrival]);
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

int label_likelihood(std::string_view name) {
  const auto* found = std::ranges::find(label_titles, lower(trim(name)));
  return found == label_titles.end() ? 0 : static_cast<int>(found - label_titles.begin()) + 1;
}

void check_label_range(const ClassLabels& labels, int64_t classes) {
  std::optional<std::pair<int64_t, int64_t>> beyond;
  int64_t least = INT64_MAX;
  int64_t most = 0;
  for_each_run(*labels.count, 1, [&](std::span<const int64_t> run) {
    const auto values = to_ints(labels.values->rows(run, 1));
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
      least == 1 && most == classes ? "the labels seem to count from 1, so subtract 1"
                                    : "check that the labels are this model's"));
}

}  // namespace infermeter
