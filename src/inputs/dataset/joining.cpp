#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/decode_text.hpp"
#include "base/lists.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "inputs/dataset/reading.hpp"

namespace infermeter {
namespace {

// The ways to name an image, from the fullest path down to the bare name.
std::vector<std::string> path_forms(const std::string& path) {
  constexpr size_t most_parts = 4;
  std::vector<std::string> parts = split(composed(path), "/\\");
  std::erase(parts, "");
  std::vector<std::string> forms;
  for (size_t count = std::min(parts.size(), most_parts); count > 0; --count) {
    const std::string tail = join({parts.end() - static_cast<ptrdiff_t>(count), parts.end()}, "/");
    if (has_image_extension(tail)) forms.push_back(tail);
    forms.push_back(key_of(has_image_extension(tail) ? tail.substr(0, tail.rfind('.')) : tail));
  }
  return forms;
}

std::optional<std::vector<int64_t>> numbers_in(const KeyColumn& column) {
  std::vector<int64_t> numbers;
  for (const std::string& value : column.values) {
    const auto number = parse_int(key_of(value));
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

bool are_consecutive(const std::vector<int64_t>& numbers) {
  return std::ranges::adjacent_find(
             numbers, [](int64_t a, int64_t b) { return a >= b || a + 1 != b; }) == numbers.end();
}

bool counts_up(const KeyColumn& column) {
  const auto numbers = numbers_in(column);
  return numbers && are_consecutive(*numbers) && (numbers->front() == 0 || numbers->front() == 1);
}

// The row of the labels that each sample's key finds.
struct Matches {
  std::vector<int64_t> rows;
  std::string fault;  // of the first sample that found none
};

Matches match(const KeyColumn& samples, const KeyColumn& keys, const std::vector<int64_t>& labels,
              bool are_images) {
  constexpr int64_t contested = -1;
  const auto forms_of = [&](const std::string& key) {
    return are_images ? path_forms(key) : std::vector{key_of(key)};
  };
  std::unordered_map<std::string, int64_t> rows;
  for (int64_t row = 0; row < std::ssize(labels); ++row) {
    for (const std::string& form : forms_of(keys.values[row])) {
      int64_t& first = rows.try_emplace(form, row).first->second;
      if (first != contested && labels[first] != labels[row]) first = contested;
    }
  }
  Matches matches;
  std::vector<bool> is_taken(labels.size());
  for (const std::string& sample : samples.values) {
    throw_if_interrupted();
    std::vector<std::string> forms = forms_of(sample);
    // The id 12 can stand for `img_12.png`.
    if (const auto numbers = NumberedName(forms.back()).numbers; are_images && numbers.size() == 1)
      forms.push_back(fmt::format("{:.0f}", numbers.front()));
    const auto form = std::ranges::find_if(forms, [&](auto& each) { return rows.contains(each); });
    const int64_t row = form == forms.end() ? contested : rows.at(*form);
    if (row != contested && !(are_images && is_taken[row])) {
      is_taken[row] = true;
      matches.rows.push_back(row);
    } else if (matches.fault.empty()) {
      matches.fault =
          form == forms.end()
              ? fmt::format(
                    "it has no label for {}, and names its samples as in {}; give each "
                    "sample a label, or leave that sample out",
                    quote(sample), quote(keys.values.front()))
              : fmt::format(
                    "{} stands for more than one sample, such as {}; give each a name or "
                    "a path of its own",
                    quote(*form), quote(sample));
    }
  }
  return matches;
}

// Names say more than numbers, and a mere count says least.
int strength(const KeyColumn& column) {
  if (!numbers_in(column)) return 3;
  if (column.is_index) return 0;
  return counts_up(column) ? 1 : 2;
}

std::vector<const KeyColumn*> partners_of(const KeyColumn& keys,
                                          const std::vector<KeyColumn>& samples, bool are_images) {
  std::vector<const KeyColumn*> partners;
  for (const KeyColumn& column : samples) {
    if (lower(column.title) == lower(keys.title) && column.is_index == keys.is_index)
      return {&column};
    if (are_images || column.is_index == keys.is_index) partners.push_back(&column);
  }
  return partners;
}

// Nothing where the labels go to the samples in their order.
std::optional<std::vector<int64_t>> find_rows(const LabelFile& file,
                                              const std::vector<KeyColumn>& samples,
                                              bool are_images) {
  const std::vector<int64_t> labels = all_labels(file.labels);
  std::string fault;
  for (const KeyColumn& keys : file.keys) {
    for (const KeyColumn* partner : partners_of(keys, samples, are_images)) {
      if (partner->values == keys.values) return std::nullopt;
      Matches matches = match(*partner, keys, labels, are_images);
      if (matches.fault.empty()) return std::move(matches.rows);
      // A count of the lines need not be anyone's id.
      const bool only_counts = keys.is_index
                                   ? counts_up(keys) || counts_up(*partner)
                                   : counts_up(keys) && (are_images || keys.title.empty());
      if (only_counts && partner->values.size() == labels.size()) continue;
      for (const std::string& key : keys.values) check_utf8(key, "the name");
      if (!matches.rows.empty()) throw InputError(matches.fault);
      if (fault.empty()) fault = matches.fault;
    }
  }
  if (!fault.empty()) throw InputError(fault);
  return std::nullopt;
}

// Shuffled numbers could be the samples' places, or have been shuffled along with them.
void check_key_order(const LabelFile& file, const std::vector<KeyColumn>& samples) {
  for (const KeyColumn& keys : file.keys) {
    auto numbers = numbers_in(keys);
    if (!numbers || has(samples, keys.values, &KeyColumn::values)) continue;
    const auto late = std::ranges::is_sorted_until(*numbers);
    if (late == numbers->end()) continue;
    const std::string fault = fmt::format(
        "it has the id {} after {}, and the samples have no ids; give them the same column, or put "
        "the labels in the samples' order and leave the ids out",
        *late, *(late - 1));
    std::ranges::sort(*numbers);
    if (are_consecutive(*numbers) || file.is_key_and_label) throw InputError(fault);
  }
}

void check_image_order(const KeyColumn& images, Reading& reading) {
  const auto is_out_of_order = [](const std::string& first, const std::string& second) {
    const NumberedName a(first);
    const NumberedName b(second);
    return a.pattern == b.pattern && a.numbers > b.numbers;
  };
  const auto early = std::ranges::adjacent_find(images.values, is_out_of_order);
  if (early == images.values.end()) return;
  reading.doubts.push_back(fmt::format(
      "the labels name no images, and {} comes before {} by name but not by number; put each "
      "image's name beside its label",
      quote(*early), quote(*(early + 1))));
}

}  // namespace

ClassLabels join_labels(LabelFile file, const StoredSamples& source, Reading& reading) {
  if (!file.labels.values || file.labels.count == 0) return file.labels;
  std::vector<KeyColumn> samples = source.keys;
  if (source.images) {
    samples.emplace_back();
    for (int64_t index = 0; index < source.images->size(); ++index)
      samples.back().values.push_back(source.images->path(index));
  }
  std::ranges::stable_sort(file.keys, std::greater(), strength);
  const auto rows =
      file.keys.empty() ? std::nullopt : find_rows(file, samples, source.images.has_value());
  if (!rows) {
    check_key_order(file, samples);
    if (source.images) check_image_order(samples.back(), reading);
    return file.labels;
  }
  if (const int64_t spare = *file.labels.count - std::ssize(std::set(rows->begin(), rows->end()));
      spare > 0)
    reading.warnings.push_back(
        fmt::format("left out {} for which the data has no sample", plural(spare, "label")));
  return select_labels(file.labels, *rows, reading.scratch);
}

}  // namespace infermeter
