#pragma once

#include <string>
#include <vector>

#include "report/labels.hpp"
#include "result/figures.hpp"

namespace infermeter {

/// As `format_in`, but as the page's scripts write microseconds and exponents.
std::string format_for_page(Unit unit, double value);

/// A finding that can be read without the table beside it.
struct Highlight {
  std::string headline;
  std::string detail{};
  std::string scope{};  ///< the model and the settings that it is about
};

/// At least one. First comes the chief finding of each kind, from the kind that decides most: a
/// gate, what `tune` picked, verdicts, checked predictions, trade-offs, the fastest rows, batch
/// sizes, operators.
std::vector<Highlight> highlights_of(const Merged& merged, const Labels& labels);

}  // namespace infermeter
