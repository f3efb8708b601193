#pragma once

// Pieces of the sentences that the terminal and the page both say.

#include <functional>
#include <string>
#include <vector>

#include "result/statistics.hpp"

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

}  // namespace infermeter
