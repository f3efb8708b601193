#include "predict/kernel_spec.hpp"

#include <fmt/compile.h>

#include <array>
#include <span>
#include <utility>

#include "base/text.hpp"

namespace infermeter {
namespace {

using Spec = KernelSpec;

// Stored profiles hold keys, so this order is part of their format.
constexpr auto numbers = std::to_array<std::pair<std::string_view, int64_t Spec::*>>({
    {"packed", &Spec::packed},
    {"batch", &Spec::batch},
    {"in_channels", &Spec::in_channels},
    {"out_channels", &Spec::out_channels},
    {"in_height", &Spec::in_height},
    {"in_width", &Spec::in_width},
    {"out_height", &Spec::out_height},
    {"out_width", &Spec::out_width},
    {"window_height", &Spec::window_height},
    {"window_width", &Spec::window_width},
    {"stride", &Spec::stride},
    {"pad", &Spec::pad},
    {"dilation", &Spec::dilation},
    {"groups", &Spec::groups},
    {"run", &Spec::run},
    {"variant", &Spec::variant},
    {"flops", &Spec::flops},
    {"read_bytes", &Spec::read_bytes},
    {"written_bytes", &Spec::written_bytes},
    {"weight_bytes", &Spec::weight_bytes},
    {"light_steps", &Spec::light_steps},
    {"heavy_steps", &Spec::heavy_steps},
    {"side_inputs", &Spec::side_inputs},
    {"leading_steps", &Spec::leading_steps},
    {"footprint", &Spec::footprint},
    {"relus", &Spec::relus},
    {"summed_inputs", &Spec::summed_inputs},
    {"tanhs", &Spec::tanhs},
});
constexpr size_t least_fields = 25;  // all but the finer context

}  // namespace

std::string KernelSpec::model_name() const {
  return (type + " ").append(name_of(precision)) + (packed != 0 ? " packed" : "");
}

std::string key_of(const KernelSpec& spec) {
  fmt::memory_buffer key;
  fmt::format_to(fmt::appender(key), FMT_COMPILE("{} {}"), spec.type, name_of(spec.precision));
  const bool is_finer = spec.relus > 0 || spec.summed_inputs > 0;
  const size_t fields = least_fields + (spec.tanhs > 0 ? 3 : is_finer ? 2 : 0);
  for (const auto& [name, member] : std::span(numbers).first(fields))
    fmt::format_to(fmt::appender(key), FMT_COMPILE(" {}"), spec.*member);
  return fmt::to_string(key);
}

std::optional<KernelSpec> parse_key(std::string_view key) {
  constexpr int64_t largest = int64_t{1} << 60;
  const std::vector<std::string> words = split(key, " ");
  if (words.size() < least_fields + 2 || words.size() > numbers.size() + 2) return std::nullopt;
  KernelSpec spec{words[0], parse_precision(words[1])};
  for (size_t i = 0; i + 2 < words.size(); ++i) {
    const auto number = parse_int(words[i + 2]);
    if (!number || *number < 0 || *number > largest) return std::nullopt;
    spec.*numbers[i].second = *number;
  }
  return spec;
}

std::string key_columns() {
  std::string names = "type precision";
  for (const auto& number : numbers) names.append(" ").append(number.first);
  return names;
}

}  // namespace infermeter
