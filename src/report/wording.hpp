#pragma once

// Pieces of the sentences that the terminal and the page both say.

#include <functional>
#include <string>
#include <vector>

#include "result/ranking.hpp"

namespace infermeter {

using FigureText = std::function<std::string(double)>;

/// With a capital and a full stop. Empty text stays empty.
std::string as_sentence(std::string text);
/// `a, b and c`.
std::string and_list(std::vector<std::string> parts);
/// `95% interval 1.2 to 1.4`, or `no interval`.
std::string describe_interval(const Estimate& estimate, const FigureText& text);
/// `1.3 (95% interval 1.2 to 1.4)`.
std::string with_interval(const Estimate& estimate, const FigureText& text);

/// It stands before the verdict of a comparison that has a `mismatch`.
inline constexpr std::string_view unlike_work_caveat =
    "A and B did not do like work, so their times do not compare the models";

struct PlateauWords {
  size_t row;           ///< the one that they are about
  std::string finding;  ///< `throughput levels off at batch 4`
  std::string figures;  ///< `900 samples/s, within 10% of the 950 at batch 8`
};
PlateauWords describe_plateau(const Plateau& plateau, std::span<const Record> records);

}  // namespace infermeter
