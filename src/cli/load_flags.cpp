#include "cli/load_flags.hpp"

#include <algorithm>
#include <cmath>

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

Realtime read_realtime(Text text) {
  const size_t sign = text.rfind('=');
  const std::vector<std::string> parts = split(text.substr(sign + 1), "@");
  Realtime realtime{text.substr(0, sign), parts.empty() ? 0 : parse_double(parts[0]).value_or(0)};
  if (parts.size() == 2) realtime.axis = parse_int(parts[1]).value_or(-1);
  if (sign == std::string::npos || parts.size() > 2 || realtime.axis.value_or(0) < 0 ||
      !(realtime.rate > 0) || !std::isfinite(realtime.rate))
    throw BadValue("give a name and a rate, such as audio=16000, or mel=100@2 to name its axis");
  return realtime;
}

}  // namespace

Flag realtime_flag(SweepOptions& sweep) {
  return {"--realtime", "NAME=RATE",
          "The samples or frames a second of an input or output, for a real-time factor",
          into(sweep.realtime, read_realtime)};
}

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
