#include "result/difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/like_work.hpp"
#include "result/output_error.hpp"

namespace infermeter {
namespace {

constexpr size_t most_for_scales = 64;
// Less is rounding.
constexpr double least_difference = 1e-5;

int64_t count_parts(const TensorMap& tensors, const std::string& name) {
  return std::ranges::count_if(
      tensors, [&](const auto& part) { return part.first.starts_with(name + "["); });
}

Difference difference_in_call(const SideOutputs& a, const TensorMap& of_a, const SideOutputs& b,
                              const TensorMap& of_b, const OutputScales& scales) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  if (const auto name = find_non_finite(of_a))
    return {.reason = fmt::format("A's output {} is not finite", quote(*name))};
  const auto declared_twins = match_names(a.declared, b.declared);
  for (size_t index = 0; index < a.declared.size(); ++index) {
    const std::string& name = a.declared[index];
    const std::optional<size_t>& twin = declared_twins[index];
    if (twin && !of_a.contains(name) &&
        count_parts(of_a, name) < count_parts(of_b, b.declared[*twin]))
      return {endless, name, quote(name) + " has more items in B"};
  }

  const std::vector<std::string> names = names_in_order(of_a, a.declared);
  const std::vector<std::string> others = names_in_order(of_b, b.declared);
  const auto twins = match_names(names, others);
  Difference worst{.reason = "every output is empty"};
  for (size_t index = 0; index < names.size(); ++index) {
    const std::string& name = names[index];
    if (!twins[index]) return {endless, name, "B lacks the output " + quote(name)};
    const Tensor& want = of_a.at(name);
    const Tensor& got = of_b.at(others[*twins[index]]);
    if (got.shape != want.shape) {
      return {endless, name,
              fmt::format("{} is {} in A and {} in B", quote(name), format_shape(want.shape),
                          format_shape(got.shape))};
    }
    const auto own = scales.find(name);
    static const TensorScales unscaled({});
    const double rel_l2 =
        worst_sample_error(got, want, own == scales.end() ? unscaled : own->second, a.batch);
    if (!std::isfinite(rel_l2))
      return {endless, name,
              fmt::format("B's output {} is not finite", quote(others[*twins[index]]))};
    if (want.size() > 0 && worst.rel_l2 < rel_l2) worst = {rel_l2, name};
  }
  return worst;
}

}  // namespace

std::vector<std::string> names_in_order(const TensorMap& tensors, std::vector<std::string> names) {
  std::erase_if(names, [&](const std::string& name) { return !tensors.contains(name); });
  for (const auto& output : tensors) add_new(names, output.first);
  return names;
}

Difference difference_of(const SideOutputs& a, const SideOutputs& b) {
  if (a.is_random || b.is_random) return {.reason = "the outputs are random"};
  if (a.later.size() != b.later.size()) return {.reason = "A and B count the samples differently"};
  // The later calls start with the timed one.
  std::vector<TensorMap> compared = a.later.empty() ? std::vector{a.tensors} : a.later;
  const OutputScales scales =
      scales_of(std::span(compared).first(std::min(compared.size(), most_for_scales)), a.batch);
  Difference worst = difference_in_call(a, a.tensors, b, b.tensors, scales);
  for (size_t call = 0; call < a.later.size(); ++call) {
    if (const auto name = find_non_finite(a.later[call]))
      return {.reason =
                  fmt::format("A's output {} is not finite in call {}", quote(*name), call + 1)};
    Difference found = difference_in_call(a, a.later[call], b, b.later[call], scales);
    if (worst.rel_l2 < found.rel_l2) worst = std::move(found);
  }
  for (const auto& [key, outputs] : a.further) {
    if (!b.further.contains(key) || find_non_finite(a.tensors)) continue;
    compared.push_back(outputs);
    Difference found =
        difference_in_call(a, outputs, b, b.further.at(key), scales_of({&outputs, 1}, a.batch));
    if (worst.rel_l2 < found.rel_l2) worst = std::move(found);
  }
  const bool tells = a.timed_call_tells.value_or(!telling_outputs({&a.tensors, 1}).empty()) ||
                     (compared.size() > 1 && !telling_outputs(compared).empty());
  if (worst.rel_l2 <= least_difference && worst.rel_l2 && !tells)
    return {.reason = "every output is constant; pass --inputs"};
  return worst;
}

}  // namespace infermeter
