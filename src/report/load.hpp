#pragma once

#include <span>
#include <string>

#include "report/grid.hpp"
#include "result/record.hpp"

namespace infermeter {

/// Whether requests arrived at a rate in any row.
bool has_load(const Result& result);
Column load_verdicts(const Result& result, std::span<const size_t> rows);

// These need a row that has a load.

/// `at 200 requests/s, a request takes 4.1 ms (95% interval ...), and its p99 is 12 ms (...)`.
std::string describe_latency(const Record& row);
/// `200 requests/s keep the limit, and 230 do not`, of a row that searched for its rate.
std::string describe_highest_rate(const Record& row);

}  // namespace infermeter
