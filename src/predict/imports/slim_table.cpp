#include "predict/imports/slim_table.hpp"

#include <fmt/format.h>

#include <cmath>
#include <unordered_map>

#include <regex>

#include "base/text.hpp"
#include "base/using_file.hpp"
#include "graph/onnx/foreign_file.hpp"
#include "predict/imports/pickle.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

constexpr size_t named_keys = 3;
// A pickle can repeat one long string many times at two bytes each.
constexpr size_t longest_key = 8192;

// Entries that were skipped for one kind of fault.
struct Skipped {
  std::string_view kind;
  int64_t count = 0;
  std::vector<std::string> examples{};

  void add(const PickleValue& key, std::string_view why) {
    ++count;
    if (examples.size() == named_keys) return;
    const std::string name =
        key.text ? quote(*key.text) : fmt::format("a key of type {}", key.type);
    examples.push_back(fmt::format("{} ({})", name, why));
  }

  std::string describe() const {
    const int64_t others = count - std::ssize(examples);
    return fmt::format("{} with {}: {}{}", plural(count, "row"), kind, join(examples, ", "),
                       others > 0 ? fmt::format(" and {} more", others) : "");
  }
};

bool has_text_key(const PickleEntry& entry) {
  return entry.key.text && entry.key.text->size() <= longest_key;
}

// As in Python, a key that comes again keeps its place and takes the later value.
std::vector<PickleEntry> without_repeats(const std::vector<PickleEntry>& entries) {
  std::vector<PickleEntry> kept;
  std::unordered_map<std::string_view, size_t> places;
  for (const PickleEntry& entry : entries) {
    size_t place = kept.size();
    if (has_text_key(entry)) place = places.emplace(*entry.key.text, place).first->second;
    if (place == kept.size()) kept.emplace_back();
    kept[place] = entry;
  }
  return kept;
}

void read_name(const Path& path, SlimTable& table) {
  constexpr int64_t most_plausible = 256;
  // As in `board_4threads` or `SD710_threads_4`, but not the list or the date in `threads_1_2_4`.
  static const std::regex counted(
      R"((?:^|[^a-z0-9])(?:(\d+)threads?|(?:(?:n|num)[_-]?)?threads?[_=-]?(\d+)(?![_.,-]\d{1,3}(?![a-z0-9])))(?![a-z0-9]))",
      std::regex::icase);
  // The number in `all_threads_2` counts something else.
  static const std::regex uncounted(R"((?:^|[^a-z])(?:all|auto|default|multi|single)[_-]thread)",
                                    std::regex::icase);
  const std::string name = path.filename().string();
  const std::vector<std::smatch> matches(std::sregex_iterator(name.begin(), name.end(), counted),
                                         std::sregex_iterator());
  if (matches.size() != 1 || std::regex_search(name, uncounted)) return;
  const std::smatch& match = matches.front();
  const int64_t threads = parse_int(match.str(match[1].matched ? 1 : 2)).value_or(0);
  if (threads < 1 || threads > most_plausible) return;
  table.threads = threads;
  table.device = match.prefix();
}

SlimTable read_rows(std::string_view bytes, const Path& path) {
  if (const auto diagnosis = is_pickle(bytes) ? std::nullopt : diagnose_by_content(bytes);
      diagnosis && !contains(*diagnosis, "ONNX")) {
    throw InputError(*diagnosis);
  }
  SlimTable table;
  Skipped keys{"a malformed key"};
  Skipped times{"a time that is negative or not a finite number"};
  for (const PickleEntry& entry : without_repeats(parse_pickled_dictionary(bytes))) {
    SlimRow row{.ms = entry.value.number.value_or(-1)};
    try {
      if (!has_text_key(entry))
        throw InputError(entry.key.text ? "it is too long" : "it is not text");
      row.key = parse_slim_key(*entry.key.text);
    } catch (const InputError& error) {
      keys.add(entry.key, error.what());
      continue;
    }
    if (std::isfinite(row.ms) && row.ms >= 0) {
      table.rows.push_back(std::move(row));
    } else {
      times.add(entry.key, entry.value.number ? fmt::format("{} ms", row.ms)
                                              : fmt::format("of type {}", entry.value.type));
    }
  }
  std::vector<std::string> faults;
  for (const Skipped* skipped : {&keys, &times}) {
    if (skipped->count == 0) continue;
    faults.push_back(skipped->describe());
    table.warnings.add(warning::entries_skipped, quote(path.string()), faults.back());
  }
  if (table.rows.empty()) {
    throw InputError(
        "it is not a PaddleSlim table of operators and milliseconds: " +
        (faults.empty() ? "its dictionary is empty" : "it has only " + join(faults, "; and ")));
  }
  return table;
}

}  // namespace

SlimTable parse_slim_table(std::string_view bytes, const Path& path) {
  SlimTable table = using_file(path, [&] { return read_rows(bytes, path); });
  read_name(path, table);
  return table;
}

}  // namespace infermeter
