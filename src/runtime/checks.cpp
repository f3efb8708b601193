#include "runtime/checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {

bool fits_shape(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(shape, declared,
                            [](int64_t size, int64_t own) { return own < 0 || size == own; });
}

void refuse_input(const Port& input, const Tensor& tensor) {
  throw RunError(fmt::format("input {} is {} {}, but the model was compiled for {} {}",
                             quote(input.name), name_of(tensor.type), format_shape(tensor.shape),
                             name_of(input.type), format_shape(input.shape)));
}

void check_input(const Port& input, const Tensor& tensor) {
  if (tensor.type != input.type || !fits_shape(tensor.shape, input.shape))
    refuse_input(input, tensor);
}

void check_state_link(const Port& input, const Port& output) {
  if (input.type == ElementType::string) {
    throw UnsupportedError(
        fmt::format("input {} holds strings, which cannot carry state; leave it out of --state",
                    quote(input.name)));
  }
  if (input.type == output.type && element_count(input.shape) == element_count(output.shape))
    return;
  throw UnsupportedError(fmt::format(
      "output {} is {} {}, so it cannot feed input {}, which is {} {}; --state needs the same type "
      "and size on both sides",
      quote(output.name), name_of(output.type), format_shape(output.shape), quote(input.name),
      name_of(input.type), format_shape(input.shape)));
}

std::vector<std::string> unknown_options(std::string_view backend, const RuntimeSettings& settings,
                                         const std::vector<std::string>& known) {
  std::vector<std::string> refusals;
  for (const auto& [key, value] : settings.options) {
    if (has(known, key)) continue;
    refusals.push_back(fmt::format("{} has no option {}; it takes {}", backend, quote(key),
                                   known.empty() ? "none" : join(known, ", ")));
  }
  return refusals;
}

void throw_failure(const std::string& message, std::initializer_list<std::string_view> refusals) {
  const auto is_said = [text = lower(message)](auto words) { return contains(text, words); };
  if (std::ranges::any_of(refusals, is_said)) throw UnsupportedError(message);
  throw RunError(message);
}

}  // namespace infermeter
