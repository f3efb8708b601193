#include "accuracy/difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "accuracy/output_error.hpp"
#include "base/text.hpp"
#include "record/like_work.hpp"

namespace infermeter {
namespace {

// The parts of a sequence have names of their own, and come last.
std::vector<std::string> names_in_order(const SideOutputs& side) {
  std::vector<std::string> names = side.declared;
  std::erase_if(names, [&](const std::string& name) { return !side.tensors.contains(name); });
  for (const auto& output : side.tensors) {
    if (std::ranges::count(names, output.first) == 0) names.push_back(output.first);
  }
  return names;
}

}  // namespace

Difference difference_of(const SideOutputs& a, const SideOutputs& b) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  if (const auto name = find_non_finite(a.tensors))
    return {.reason = fmt::format("A's output {} is not finite", quote(*name))};
  if (a.is_random || b.is_random) return {.reason = "the outputs are random"};

  const std::vector<std::string> names = names_in_order(a);
  const std::vector<std::string> others = names_in_order(b);
  const auto twins = match_names(names, others);
  Difference worst{.reason = "every output is empty"};
  for (size_t index = 0; index < names.size(); ++index) {
    const std::string& name = names[index];
    if (!twins[index]) return {endless, name, "B lacks the output " + quote(name)};
    const Tensor& want = a.tensors.at(name);
    const Tensor& got = b.tensors.at(others[*twins[index]]);
    if (got.shape != want.shape) {
      return {endless, name,
              fmt::format("{} is {} in A and {} in B", quote(name), format_shape(want.shape),
                          format_shape(got.shape))};
    }
    const double rel_l2 = tensor_error(got, want).rel_l2;
    if (!std::isfinite(rel_l2))
      return {endless, name,
              fmt::format("B's output {} is not finite", quote(others[*twins[index]]))};
    if (want.size() > 0 && worst.rel_l2 < rel_l2) worst = {rel_l2, name};
  }
  return worst;
}

}  // namespace infermeter
