#pragma once

// What the user came to learn, in a few sentences. Each is a claim, and says no more than the
// result shows.

#include <string>
#include <vector>

#include "report/labels.hpp"
#include "result/record.hpp"

namespace infermeter {

bool was_made_by(const Result& result, std::string_view command);
/// Whether `tune` made the result, even if it did not finish.
bool is_search(const Result& result);

/// At least one sentence, the chief one first. Their number does not grow with the rows.
std::vector<std::string> answer_of(const Result& result, const Labels& labels);

}  // namespace infermeter
