#include "result/like_work.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

bool have_same_values(const InputRecord& a, const InputRecord& b) {
  if (a.type == b.type && !a.digest.empty() && !b.digest.empty()) return a.digest == b.digest;
  // What follows in brackets is why the values were chosen, and names parts of the graph.
  const auto source = [](const std::string& words) {
    return words.starts_with("from ") ? words : words.substr(0, words.find(" ("));
  };
  return source(a.values) == source(b.values);
}

}  // namespace

std::string mismatch_of_inputs(const Record& a, const Record& b) {
  if (a.inputs.size() != b.inputs.size()) {
    return fmt::format("A has {} and B has {}, so they cannot be fed alike",
                       plural(std::ssize(a.inputs), "input"), b.inputs.size());
  }
  const auto twins =
      match_names(map_list(a.inputs, &InputRecord::name), map_list(b.inputs, &InputRecord::name));
  for (size_t index = 0; index < twins.size(); ++index) {
    const InputRecord& input = a.inputs[index];
    const InputRecord& twin = b.inputs.at(twins[index].value());
    if (input.shape != twin.shape) {
      return fmt::format(
          "A and B were fed different shapes, {} and {} for {}; give both one --shape",
          format_shape(input.shape), format_shape(twin.shape), quote(input.name));
    }
    if (!have_same_values(input, twin)) {
      return fmt::format("A and B were fed different values for {}; give both the same --inputs",
                         quote(input.name));
    }
  }
  return "";
}

std::vector<std::optional<size_t>> match_names(const std::vector<std::string>& names,
                                               const std::vector<std::string>& others) {
  std::vector<std::optional<size_t>> twins(names.size());
  std::vector<bool> taken(others.size());
  for (size_t index = 0; index < names.size(); ++index) {
    const auto other =
        static_cast<size_t>(std::ranges::find(others, names[index]) - others.begin());
    if (other == others.size() || taken[other]) continue;
    twins[index] = other;
    taken[other] = true;
  }
  size_t next = 0;
  for (auto& twin : twins) {
    while (next < taken.size() && taken[next]) ++next;
    if (!twin && next < taken.size()) twin = next++;
  }
  return twins;
}

std::string find_mismatch(const Record& a, const Record& b) {
  if (a.point.batch != b.point.batch) {
    return fmt::format("A ran at batch {} and B at batch {}; give both one --batch", a.point.batch,
                       b.point.batch);
  }
  if (a.effective && b.effective) {
    for (const auto& [flag, setting] :
         {std::pair("--caches", &Effective::caches), {"--transfers", &Effective::transfers}}) {
      const std::string& in_a = (*a.effective).*setting;
      const std::string& in_b = (*b.effective).*setting;
      if (in_a.empty() || in_b.empty() || in_a == in_b) continue;
      return fmt::format("A ran with {} {} and B with {}; give both the same", flag, in_a, in_b);
    }
  }
  return mismatch_of_inputs(a, b);
}

}  // namespace infermeter
