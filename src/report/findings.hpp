#pragma once

#include <string>
#include <vector>

#include "record/record.hpp"

namespace infermeter {

/// Sentences with each comparison's verdict, and with where each batch sweep levels off.
std::vector<std::string> findings_of(const Result& result);

}  // namespace infermeter
