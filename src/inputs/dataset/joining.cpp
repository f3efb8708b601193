#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <variant>

#include "base/decode_text.hpp"
#include "base/lists.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "inputs/dataset/reading.hpp"

namespace infermeter {
namespace {

// A name as it is written, or else the whole number that it spells, as 7 for `007` and `7.0`.
using Form = std::variant<std::string, int64_t>;

std::vector<Form> name_forms(const std::string& name) {
  std::vector<Form> forms = {composed(trim(name))};
  if (const auto number = parse_int(key_of(name))) forms.emplace_back(*number);
  return forms;
}

// The ways to name an image, from the fullest path down to the bare name.
std::vector<Form> path_forms(const std::string& path) {
  constexpr size_t most_parts = 4;
  std::vector<std::string> parts = split(composed(path), "/\\");
  std::erase(parts, "");
  std::vector<Form> forms;
  for (size_t count = std::min(parts.size(), most_parts); count > 0; --count) {
    const std::string tail = join({parts.end() - static_cast<ptrdiff_t>(count), parts.end()}, "/");
    if (has_image_extension(tail)) forms.emplace_back(tail);
    append(forms, name_forms(has_image_extension(tail) ? tail.substr(0, tail.rfind('.')) : tail));
  }
  return forms;
}

// The id 12 can stand for `img_12.png` too.
std::vector<Form> image_forms(const std::string& path) {
  constexpr std::string_view digits = "0123456789";
  std::vector<Form> forms = path_forms(path);
  const std::string stem = Path(path).stem();
  if (NumberedName(stem).numbers.size() != 1) return forms;
  const size_t first = stem.find_first_of(digits);
  append(forms, name_forms(stem.substr(first, stem.find_last_of(digits) + 1 - first)));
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

// As `s017` and `a.png` do, and a sentence or a measurement does not.
bool looks_like_ids(const KeyColumn& column) {
  if (auto numbers = numbers_in(column)) {
    std::ranges::sort(*numbers);
    return are_consecutive(*numbers);
  }
  const auto is_code = [](const std::string& value) {
    return has_image_extension(value) ||
           (!contains(value, " ") && !NumberedName(value).numbers.empty());
  };
  return could_be_keys(column.values) &&
         2 * std::ranges::count_if(column.values, is_code) > std::ssize(column.values);
}

// The place of the first key that is out of order, if they are sorted neither by number nor as
// text.
std::optional<size_t> first_unsorted(const KeyColumn& column) {
  const auto sorted_length = [](const auto& list) {
    return static_cast<size_t>(std::ranges::is_sorted_until(list) - list.begin());
  };
  const auto numbered = [](const std::string& value) { return NumberedName(value); };
  const auto numbers = numbers_in(column);
  const size_t length = numbers ? sorted_length(*numbers)
                                : std::max(sorted_length(column.values),
                                           sorted_length(map_list(column.values, numbered)));
  return length < column.values.size() ? std::optional(length) : std::nullopt;
}

// The row of the labels that each sample's key finds.
struct Matches {
  std::vector<int64_t> rows;
  std::string fault;  // of the first sample that found none
};

Matches match(const KeyColumn& samples, const KeyColumn& keys, const std::vector<int64_t>& labels,
              bool are_images) {
  constexpr int64_t contested = -1;
  std::unordered_map<Form, int64_t> rows;
  for (int64_t row = 0; row < std::ssize(labels); ++row) {
    for (const Form& form : (are_images ? path_forms : name_forms)(keys.values[row])) {
      int64_t& first = rows.try_emplace(form, row).first->second;
      if (first != contested && labels[first] != labels[row]) first = contested;
    }
  }
  Matches matches;
  std::vector<const std::string*> takers(labels.size());
  // Rows may repeat an id, but `7` must not borrow the label of `007`.
  const auto is_free = [&](int64_t row, const std::string& sample) {
    return takers[row] == nullptr || (!are_images && composed(*takers[row]) == composed(sample));
  };
  for (const std::string& sample : samples.values) {
    throw_if_interrupted();
    const std::vector<Form> forms = (are_images ? image_forms : name_forms)(sample);
    const auto form = std::ranges::find_if(forms, [&](auto& each) { return rows.contains(each); });
    const int64_t row = form == forms.end() ? contested : rows.at(*form);
    if (row != contested && is_free(row, sample)) {
      takers[row] = &sample;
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
                    quote(std::visit([](auto& each) { return fmt::format("{}", each); }, *form)),
                    quote(sample));
    }
  }
  return matches;
}

// Names say more than numbers, and a mere count says least.
int strength(const KeyColumn& column) {
  if (!numbers_in(column)) return column.is_guess ? 4 : 5;
  if (column.is_index) return 0;
  if (column.is_guess) return 1;
  return counts_up(column) ? 2 : 3;
}

// Whether two columns that do not match are still both meant to name the samples.
bool are_meant_to_match(const KeyColumn& keys, const KeyColumn& partner, size_t matched,
                        bool are_images) {
  if (!keys.is_guess && !partner.is_guess) return true;
  // Some numbers match by chance.
  if (numbers_in(keys)) return 2 * matched > partner.values.size();
  return matched > 0 || (!are_images && looks_like_ids(keys) && looks_like_ids(partner) &&
                         first_unsorted(partner));
}

std::vector<const KeyColumn*> partners_of(const KeyColumn& keys,
                                          const std::vector<KeyColumn>& samples, bool are_images) {
  std::vector<const KeyColumn*> partners;
  for (const KeyColumn& column : samples) {
    if (lower(column.title) == lower(keys.title) && column.is_index == keys.is_index)
      return {&column};
    // A shorter list of numbers could as well be that of the classes.
    if (column.is_guess && column.values.size() != keys.values.size() && numbers_in(column))
      continue;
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
      if (!are_meant_to_match(keys, *partner, matches.rows.size(), are_images)) continue;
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

bool are_surely_ids(const KeyColumn& keys, const LabelFile& file) {
  if (looks_like_ids(keys) || (file.is_key_and_label && numbers_in(keys))) return true;
  return !keys.is_index && names_samples(title_kind(keys.title)) && !keys.title.empty() &&
         could_be_keys(keys.values);
}

// Shuffled ids could be the samples' places, or have been shuffled along with them.
void check_key_order(const LabelFile& file, const std::vector<KeyColumn>& samples) {
  const auto is_shared = [&](const KeyColumn& keys) {
    return has(samples, keys.values, &KeyColumn::values);
  };
  bool has_sorted_ids = false;
  for (const KeyColumn& keys : file.keys) {
    if (keys.is_index) continue;
    if (is_shared(keys)) return;
    has_sorted_ids = has_sorted_ids || (are_surely_ids(keys, file) && !first_unsorted(keys));
  }
  for (const KeyColumn& keys : file.keys) {
    const auto late = first_unsorted(keys);
    if (!late || is_shared(keys) || !are_surely_ids(keys, file) ||
        (keys.is_guess && has_sorted_ids))
      continue;
    throw InputError(fmt::format(
        "it has the id {} after {}, and the samples have no ids like those; give them the same "
        "column, or put the labels in the samples' order and leave the ids out",
        quote(keys.values[*late]), quote(keys.values[*late - 1])));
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

bool could_be_keys(const std::vector<std::string>& values) {
  const auto is_measure = [](const std::string& value) {
    return parse_double(value) && !parse_int(key_of(value));
  };
  const std::set<std::string_view> distinct(values.begin(), values.end());
  return values.size() > 1 && 10 * distinct.size() >= 9 * values.size() &&
         2 * std::ranges::count_if(values, is_measure) < std::ssize(values);
}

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
