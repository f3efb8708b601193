#pragma once

#include <string>

#include "tune/criteria.hpp"

namespace infermeter {

/// What a result's `tuning` comes to, in words. Rows are numbered from 1.
std::string word_finding(const Result& result, const Criteria& criteria);

}  // namespace infermeter
