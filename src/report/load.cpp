#include "report/load.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "report/wording.hpp"

namespace infermeter {

bool has_load(const Result& result) {
  return std::ranges::any_of(result.records, [](const Record& row) { return row.point.rate > 0; });
}

Column load_verdicts(const Result& result, std::span<const size_t> rows) {
  return {"verdict", true, map_list(rows, [&](size_t row) {
            const auto& load = result.records[row].load;
            return std::string(load ? name_of(load->verdict) : "");
          })};
}

std::string describe_latency(const Record& row) {
  const Load& load = row.load.value();
  std::string text = fmt::format("at {:g} requests/s, a request takes {}", load.rate,
                                 with_interval(row.time(), format_ms));
  if (load.tails_ms.empty()) return text;
  return text + fmt::format(", and its p{:g} is {}", tail_percentiles.at(load.tails_ms.size() - 1),
                            with_interval(load.tails_ms.back(), format_ms));
}

std::string describe_highest_rate(const Record& row) {
  const auto [low, high] = row.load.value().max_rate.value();
  if (low == 0)
    return fmt::format("no rate down to {:g} requests/s was shown to keep the limit",
                       row.load->rate);
  return fmt::format("{:g} requests/s keep the limit, and {} do not", low, format_count(high));
}

}  // namespace infermeter
