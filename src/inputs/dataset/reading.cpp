#include "inputs/dataset/reading.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "inputs/given.hpp"

namespace infermeter {

std::optional<size_t> Reading::find(const std::string& name) const {
  return find_input(inputs, name);
}

std::string Reading::describe_inputs() const {
  constexpr size_t most = 20;
  std::vector<std::string> parts;
  for (const SampleSpec& input : std::span(inputs).first(std::min(inputs.size(), most)))
    parts.push_back(fmt::format("{} ({})", quote(input.name), format_shape(input.shape)));
  if (inputs.size() > most) parts.push_back(fmt::format("{} more", inputs.size() - most));
  return join(parts, ", ");
}

}  // namespace infermeter
