#include "cli/load_flags.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/flags.hpp"
#include "cli/values.hpp"

namespace infermeter {
namespace {

double read_tail(Text text) {
  const double percentile = parse_double(text.substr(text.starts_with('p') ? 1 : 0)).value_or(0);
  if (!(percentile >= 50) || percentile > 100)
    throw BadValue("give one from 50 to 100, such as 95");
  return percentile;
}

}  // namespace

std::vector<Flag> LimitFlags::flags() {
  return {{"--max-latency", "MS", "The limit on a call's time, at a percentile",
           into(ms, read_latency_ms)},
          {"--latency-percentile", "P",
           "The percentile of calls that --max-latency limits (default: 99)",
           into(percentile, read_tail)}};
}

std::optional<LatencyLimit> LimitFlags::limit() const {
  if (ms) return LatencyLimit{*ms, percentile.value_or(usual_percentile)};
  if (percentile) throw InputError("--latency-percentile needs --max-latency");
  return std::nullopt;
}

FlagGroup load_flags(SweepOptions& sweep) {
  return {"Load",
          {axis_flag(*std::ranges::find_if(axes(), &Axis::is_rate), sweep.axes),
           {"--arrivals", "poisson|even", "The spacing of those requests (default: poisson)",
            [&sweep](Text word) {
              sweep.has_even_arrivals = read_choice("--arrivals", word, "poisson,even") == "even";
            }}}};
}

void settle_load(SweepOptions& sweep) {
  constexpr Seconds usual_budget{10};
  const std::vector<std::string> rates = entry_or(sweep.axes, "rate", {});
  if (rates.empty()) {
    if (sweep.has_even_arrivals) throw InputError("--arrivals needs --rate");
    return;
  }
  if (sweep.cold_caches) throw InputError("--caches cold cannot go with --rate; drop one");
  if (!sweep.effort.budget_is_given) sweep.effort.budget = usual_budget;
  if (!has(rates, "max")) return;
  if (sweep.paired)
    throw InputError(
        "compare needs one rate for both sides; pass both models to `bench --rate max`");
  if (!sweep.effort.limit) throw InputError("--rate max needs --max-latency");
  if (sweep.effort.iterations)
    throw InputError("--rate max cannot go with --iterations; use --time");
}

}  // namespace infermeter
