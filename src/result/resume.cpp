#include "result/resume.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/axes.hpp"
#include "result/result_json.hpp"

namespace infermeter {
namespace {

[[noreturn]] void refuse_to_resume(const std::string& cause) {
  throw InputError("cannot resume: " + cause + "; repeat the same command, or drop --resume");
}

std::string describe(const Case& point) {
  std::string text = quote(point.model);
  for (const Axis& axis : axes()) text += fmt::format(", {} {}", axis.name, axis.text(point));
  return text;
}

// Names need not be UTF-8, and those in a saved result are.
Case saved_case(const Record& record) {
  Case point = record.point;
  point.model = as_saved(point.model);
  for (const auto& [name, size] : std::exchange(point.dims, {})) point.dims[as_saved(name)] = size;
  return point;
}

}  // namespace

void resume_from(Result earlier, Result& result) {
  const Environment& then = earlier.environment;
  const Environment& now = result.environment;
  if (then.cpu != now.cpu || then.usable_cpus != now.usable_cpus ||
      then.instruction_sets != now.instruction_sets) {
    refuse_to_resume("the result was measured on other processors");
  }
  const std::vector<Case> planned = map_list(result.records, saved_case);
  std::vector<bool> taken(result.records.size());
  std::map<size_t, size_t> moved_to;
  for (size_t index = 0; index < earlier.records.size(); ++index) {
    Record& saved = earlier.records[index];
    size_t row = 0;
    while (row < taken.size() && (taken[row] || planned[row] != saved.point)) ++row;
    if (saved.status != Status::ok) {
      if (row < taken.size()) taken[row] = true;
      continue;
    }
    if (row == taken.size()) {
      refuse_to_resume("the result holds a case that this command lacks (" + describe(saved.point) +
                       ")");
    }
    if (saved.fingerprint != result.records[row].fingerprint) {
      refuse_to_resume(
          "the model, inputs, options, operator libraries or runtime have changed for " +
          describe(saved.point));
    }
    taken[row] = true;
    // This command's effort, which may be greater, decides whether the row is done.
    saved.complete = false;
    saved.resume_failure.clear();
    saved.point = result.records[row].point;
    result.records[row] = std::move(saved);
    moved_to[index] = row;
  }
  for (Comparison& comparison : earlier.comparisons) {
    if (!moved_to.contains(comparison.a) || !moved_to.contains(comparison.b)) continue;
    comparison.a = moved_to.at(comparison.a);
    comparison.b = moved_to.at(comparison.b);
    result.comparisons.push_back(std::move(comparison));
  }
  result.warnings = std::move(earlier.warnings);
}

}  // namespace infermeter
