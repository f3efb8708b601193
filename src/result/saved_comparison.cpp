#include "result/saved_comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/like_work.hpp"
#include "result/result_json.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

bool has_one_model(const Result& result) {
  return std::ranges::all_of(result.records, [&](const Record& record) {
    return record.point.model == result.records.front().point.model;
  });
}

// The rows of A and B that are of one case. Two lone rows are compared whatever they are, and two
// lone models whatever their names.
std::vector<std::pair<size_t, size_t>> find_twins(const Result& a, const Result& b) {
  if (a.records.size() == 1 && b.records.size() == 1) return {{0, 0}};
  const bool are_lone_models = has_one_model(a) && has_one_model(b);
  std::multimap<Case, size_t> open;
  for (size_t row = 0; row < b.records.size(); ++row) open.emplace(b.records[row].point, row);
  std::vector<std::pair<size_t, size_t>> twins;
  for (size_t row = 0; row < a.records.size(); ++row) {
    Case wanted = a.records[row].point;
    if (are_lone_models) wanted.model = b.records.front().point.model;
    const auto twin = open.lower_bound(wanted);
    if (twin == open.end() || twin->first != wanted) continue;
    twins.emplace_back(row, twin->second);
    open.erase(twin);
  }
  return twins;
}

Result load_rows(const Path& path) {
  Result result = load_result(path);
  if (result.records.empty()) throw InputError(quote(path.string()) + " holds no rows");
  return result;
}

// The joint result has one environment, so rows from another machine must say so themselves.
void name_machines(Result& a, Result& b) {
  const bool one_name = a.environment.host == b.environment.host;
  if (one_name && a.environment.cpu == b.environment.cpu) return;
  for (Result* side : {&a, &b}) {
    const Environment& machine = side->environment;
    for (Record& record : side->records) {
      if (!record.machine.empty()) continue;
      record.machine = one_name ? fmt::format("{} ({})", machine.host, machine.cpu) : machine.host;
    }
  }
}

// The joint environment keeps the versions that hold for both sides, and each row has its own.
void name_runtimes(Result& a, Result& b) {
  for (Result* side : {&a, &b}) {
    const auto& versions = side->environment.runtimes;
    for (Record& record : side->records) {
      const auto version = versions.find(record.point.backend);
      if (record.effective && record.effective->runtime_version.empty() &&
          version != versions.end())
        record.effective->runtime_version = version->second;
    }
  }
  auto& joint = b.environment.runtimes;
  for (const auto& [backend, version] : a.environment.runtimes) {
    if (joint.emplace(backend, version).first->second != version) joint.erase(backend);
  }
}

// What would keep a gate from passing. Digests cannot show that values of two types are the same.
std::string saved_mismatch(const Record& a, const Record& b, bool is_one_machine) {
  if (!is_one_machine) return "the two results come from different processors, or different quotas";
  if (std::string mismatch = find_mismatch(a, b); !mismatch.empty()) return mismatch;
  if (std::ranges::is_permutation(a.inputs, b.inputs, {}, &InputRecord::type, &InputRecord::type))
    return "";
  return "the inputs of A and B differ in type, so their values may too; compare the two models "
         "in one run";
}

}  // namespace

bool is_saved_result(const std::string& name) {
  if (lower(name).ends_with(".json")) return true;
  std::error_code error;
  return std::filesystem::is_regular_file(name, error) &&
         trim(map_file(name).view().substr(0, 64)).starts_with('{');
}

Result compare_saved(const Path& a, const Path& b) {
  Result first = load_rows(a);
  Result second = load_rows(b);
  name_machines(first, second);
  name_runtimes(first, second);
  const auto twins = find_twins(first, second);
  if (twins.empty()) {
    throw InputError(
        fmt::format("{} and {} have no case in common; measure both with the same axes",
                    quote(a.string()), quote(b.string())));
  }
  const size_t rows_of_a = first.records.size();
  Result both{.environment = second.environment,
              .records = std::move(first.records),
              .lacks_rows = first.lacks_rows || second.lacks_rows};
  both.records.reserve(rows_of_a + second.records.size());
  append(both.records, std::move(second.records));

  const bool is_one_machine = first.environment.cpu == second.environment.cpu &&
                              first.environment.usable_cpus == second.environment.usable_cpus &&
                              first.environment.has_quota_of(second.environment);
  for (const auto& [row, twin] : twins) {
    const Record& before = both.records[row];
    const Record& after = both.records[rows_of_a + twin];
    if (!before.summary || !after.summary) continue;
    both.comparisons.push_back({.a = row,
                                .b = rows_of_a + twin,
                                .ratio = ratio_of(before.time(), after.time()),
                                .difference = {.reason = "saved results hold no outputs"},
                                .mismatch = saved_mismatch(before, after, is_one_machine)});
  }

  for (const Comparison& comparison : both.comparisons) {
    if (!comparison.mismatch.empty()) both.warn(warning::unlike_work, comparison.mismatch);
  }
  both.warn(warning::unpaired);
  if (const auto alone = static_cast<int64_t>(both.records.size() - 2 * twins.size()); alone > 0)
    both.warn(warning::no_twin, plural(alone, "row"));
  return both;
}

}  // namespace infermeter
