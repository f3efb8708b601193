#include "runtime/state_link.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {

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

}  // namespace infermeter
