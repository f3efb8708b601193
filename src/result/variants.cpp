#include "result/variants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/axes.hpp"
#include "result/like_work.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// The rows that one file has under one model's name.
struct NameInFile {
  size_t source = 0;
  std::vector<Record*> rows{};
  std::map<Case, const Record*> by_size{};  // one for each workload
  std::map<Case, const Record*> by_recipe{};
};

bool are_known_to_differ(const std::string& a, const std::string& b) {
  return !a.empty() && !b.empty() && a != b;
}

Shape sample_shape(const InputRecord& input) {
  Shape shape = input.shape;
  if (const auto axis = static_cast<size_t>(input.batch_axis.value_or(-1)); axis < shape.size())
    shape[axis] = 1;
  return shape;
}

std::multiset<int64_t> label_counts(const Accuracy& accuracy) {
  std::multiset<int64_t> counts;
  for (const ClassScore& each : accuracy.classes) counts.insert(each.samples);
  counts.erase(0);
  return counts;
}

bool have_other_data(const Record& a, const Record& b) {
  if (!a.digests.data.empty() && !b.digests.data.empty()) return a.digests.data != b.digests.data;
  return a.accuracy && b.accuracy &&
         (a.accuracy->samples != b.accuracy->samples ||
          label_counts(*a.accuracy) != label_counts(*b.accuracy));
}

// Errors cannot be set side by side unless they are from one model. Without `--source`, that is the
// file itself.
bool have_other_sources(const Record& a, const Record& b) {
  if (are_known_to_differ(a.digests.source, b.digests.source)) return true;
  const auto judge = [](const Digests& digests) {
    return digests.source.empty() ? digests.model : digests.source;
  };
  return a.error && b.error && are_known_to_differ(judge(a.digests), judge(b.digests));
}

// A case without the axes that its fingerprint does not depend on.
Case recipe_of(Case point) {
  if (!contains(std::exchange(point.model, {}), "{batch}")) point.batch = 0;
  point.threads = point.streams = 0;
  return point;
}

// Without a digest, the fingerprint still covers the weights. It covers the settings too, so it
// tells only where those are the same.
bool have_other_fingerprints(const Record& a, const Record& b) {
  const bool are_both_bare = a.digests.model.empty() && b.digests.model.empty();
  const bool is_either_bare = a.digests.model.empty() || b.digests.model.empty();
  if (!is_either_bare || !a.effective || !b.effective) return false;
  const auto settings = [](const Record& row) {
    const Effective& ran = *row.effective;
    return std::tuple(ran.runtime_version, ran.optimization, ran.options, ran.caches == "cold",
                      ran.gpu, ran.driver, ran.transfers, row.accuracy.has_value(),
                      row.digests.source);
  };
  // Releases digest a data set in different ways.
  const bool covers_data = a.accuracy || a.conversion;
  return settings(a) == settings(b) && (are_both_bare || !covers_data) &&
         are_known_to_differ(a.fingerprint, b.fingerprint);
}

// What two rows of one name stand for, if that is not the same.
std::string_view clash_of(const Record& a, const Record& b) {
  const bool is_one_batch = a.point.batch == b.point.batch;
  const bool is_one_file = is_one_batch || !contains(a.point.model, "{batch}");
  if (is_one_file && are_known_to_differ(a.digests.model, b.digests.model)) return "models";
  if (is_one_file && have_other_sources(a, b)) return "source models";
  if (have_other_data(a, b)) return "data sets";
  if (a.prediction || b.prediction || a.inputs.empty() || b.inputs.empty() ||
      a.point.dims != b.point.dims || a.point.shapes != b.point.shapes) {
    return "";
  }
  const bool is_alike =
      is_one_batch ? mismatch_of_inputs(a, b).empty()
                   : std::ranges::equal(a.inputs, b.inputs, {}, sample_shape, sample_shape);
  return is_alike ? "" : "inputs";
}

// The workloads that both files have decide, and without any their first ones do.
std::string_view clash_of_workloads(const NameInFile& a, const NameInFile& b) {
  if (a.by_size.empty() || b.by_size.empty()) return "";
  bool shares_one = false;
  for (const auto& [size, row] : a.by_size) {
    const auto twin = b.by_size.find(size);
    if (twin == b.by_size.end()) continue;
    shares_one = true;
    if (const auto clash = clash_of(*row, *twin->second); !clash.empty()) return clash;
  }
  return shares_one ? "" : clash_of(*a.by_size.begin()->second, *b.by_size.begin()->second);
}

std::string_view clash_of(const NameInFile& a, const NameInFile& b) {
  if (const auto clash = clash_of_workloads(a, b); !clash.empty()) return clash;
  for (const auto& [recipe, row] : a.by_recipe) {
    const auto twin = b.by_recipe.find(recipe);
    if (twin != b.by_recipe.end() && have_other_fingerprints(*row, *twin->second))
      return row->accuracy || row->conversion ? "models or data" : "models or settings";
  }
  return "";
}

void number_variants_of(const std::string& name, const std::vector<NameInFile>& uses,
                        Merged& merged) {
  std::vector<std::vector<const NameInFile*>> variants;
  std::vector<std::string> clashes;
  for (const NameInFile& use : uses) {
    const auto is_like = [&](const NameInFile* other) {
      const std::string clash(clash_of(use, *other));
      if (!clash.empty()) add_new(clashes, clash);
      return clash.empty();
    };
    const auto home = std::ranges::find_if(
        variants, [&](const auto& members) { return std::ranges::all_of(members, is_like); });
    (home == variants.end() ? variants.emplace_back() : *home).push_back(&use);
  }
  if (variants.size() < 2) return;
  std::vector<std::string> places;
  for (const auto& members : variants) {
    const int64_t number = std::ssize(places) + 1;
    std::vector<std::string> files;
    for (const NameInFile* use : members) {
      for (Record* row : use->rows) row->variant = number;
      files.push_back(merged.sources[use->source].name);
    }
    places.push_back(fmt::format("({}) is in {}", number, quote_list(files, 3)));
  }
  merged.all.warn(warning::one_name, quote(name), join(clashes, " and "), join(places, "; "));
}

}  // namespace

void number_variants(Merged& merged) {
  std::map<std::string, std::vector<NameInFile>> by_name;
  for (size_t row = 0; row < merged.all.records.size(); ++row) {
    Record& record = merged.all.records[row];
    Case size = workload_of(record.point);
    auto& uses = by_name[Path(std::exchange(size.model, {})).lexically_normal()];
    if (uses.empty() || uses.back().source != merged.source_of[row])
      uses.push_back({merged.source_of[row]});
    uses.back().rows.push_back(&record);
    if (record.status != Status::ok) continue;
    uses.back().by_size.emplace(size, &record);
    uses.back().by_recipe.emplace(recipe_of(record.point), &record);
  }
  for (const auto& [name, uses] : by_name) number_variants_of(name, uses, merged);
}

}  // namespace infermeter
