#include "result/resume.hpp"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "base/error.hpp"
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
  for (const Axis& axis : axes()) {
    if (!axis.is_rate() || point.rate > 0)
      text += fmt::format(", {} {}", axis.name, axis.text(point));
  }
  return point.shapes.empty() ? text : text + ", " + printable(format_input_shapes(point));
}

// Names need not be UTF-8, and those in a saved result are.
Case saved_case(const Record& record) {
  Case point = record.point;
  point.model = as_saved(point.model);
  for (const auto& [name, size] : std::exchange(point.dims, {})) point.dims[as_saved(name)] = size;
  for (const auto& [name, shape] : std::exchange(point.shapes, {}))
    point.shapes[as_saved(name)] = shape;
  return point;
}

// The fingerprint covers the model's bytes and the shapes, so with it their names do not matter.
std::pair<Case, std::string> by_content(const Record& record) {
  Case point = saved_case(record);
  if (record.fingerprint.empty()) return {point, ""};
  point.model.clear();
  point.shapes.clear();
  return {point, record.fingerprint};
}

void check_machine(const Environment& then, const Environment& now) {
  if (then.cpu != now.cpu || then.usable_cpus != now.usable_cpus ||
      then.instruction_sets != now.instruction_sets) {
    refuse_to_resume("the result was measured on other processors");
  }
  if (then.has_quota_of(now)) return;
  const auto words = [](double quota) { return quota > 0 ? fmt::format("{:g}", quota) : "none"; };
  refuse_to_resume(fmt::format("the container's quota of processors was {}, and is now {}",
                               words(then.cpu_quota), words(now.cpu_quota)));
}

void check_poolable(const Record& saved, const Record& planned) {
  if (saved.fingerprint != planned.fingerprint) {
    refuse_to_resume("the model, inputs, options, operator libraries or runtime have changed for " +
                     describe(saved.point));
  }
  if (!saved.digests.model.empty() && saved.digests.source != planned.digests.source)
    refuse_to_resume("--source has changed for " + describe(saved.point));
  if (!saved.digests.has_runtime_of(planned.digests)) {
    refuse_to_resume(
        fmt::format("the result was measured with another build of {}", saved.point.backend));
  }
}

// For each saved row, the planned row that continues it. A model may have been moved, as one from
// Python's memory is for every call.
std::vector<std::optional<size_t>> find_places(const std::vector<Record>& saved,
                                               const std::vector<Record>& planned) {
  std::vector<std::optional<size_t>> places(saved.size());
  std::vector<bool> taken(planned.size());
  const auto place_by = [&](const auto& key_of) {
    std::multimap<decltype(key_of(planned.front())), size_t> open;
    for (size_t row = 0; row < planned.size(); ++row) {
      if (!taken[row]) open.emplace(key_of(planned[row]), row);
    }
    for (size_t index = 0; index < saved.size(); ++index) {
      const auto [first, end] = open.equal_range(key_of(saved[index]));
      if (places[index] || first == end) continue;
      places[index] = first->second;
      taken[first->second] = true;
      open.erase(first);
    }
  };
  place_by(saved_case);
  place_by(by_content);
  return places;
}

}  // namespace

void resume_from(Result earlier, Result& result) {
  check_machine(earlier.environment, result.environment);
  const auto places = find_places(earlier.records, result.records);
  std::map<size_t, size_t> moved_to;
  for (size_t index = 0; index < earlier.records.size(); ++index) {
    Record& saved = earlier.records[index];
    const std::optional<size_t> place = places[index];
    if (saved.status != Status::ok) continue;
    if (!place) {
      refuse_to_resume("the result holds a case that this command lacks (" + describe(saved.point) +
                       ")");
    }
    Record& planned = result.records[*place];
    check_poolable(saved, planned);
    // This command's effort, which may be greater, decides whether the row is done.
    saved.complete = false;
    saved.resume_failure.clear();
    if (saved.effective && saved.effective->model == saved.point.model)
      saved.effective->model = planned.point.model;
    saved.point = planned.point;
    saved.digests = planned.digests;
    planned = std::move(saved);
    moved_to[index] = *place;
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
