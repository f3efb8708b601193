#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace infermeter {

/// A pickled Python value, as far as a flat table needs it. Its views point into the pickle.
struct PickleValue {
  std::string_view type;                   ///< Python's name for it: `str`, `float`, `list`, ...
  std::optional<std::string_view> text{};  ///< of a `str` or of `bytes`
  std::optional<double> number{};          ///< of an `int` or a `float`
};

struct PickleEntry {
  PickleValue key;
  PickleValue value;
};

/// The entries of a pickled dictionary, in the file's order, for protocols 2 to 5. The pickle is
/// read as data: an opcode that imports or calls is refused. Throws InputError.
std::vector<PickleEntry> parse_pickled_dictionary(std::string_view bytes);

}  // namespace infermeter
