#include "runtime/open_loop.hpp"

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "base/random.hpp"

namespace infermeter {

OpenLoop::OpenLoop(const Arrivals& arrivals, int64_t requests, int64_t start_ns)
    : rate_(arrivals.rate), untimed_(requests / 10), requests_(untimed_ + requests) {
  constexpr double least_patience_ns = 1e9;
  Random random(arrivals.seed, "arrivals");
  double due_ns = 0;
  for (Request& request : requests_) {
    due_ns += 1e9 / rate_ * (arrivals.is_even ? 1 : random.exponential());
    request.due_ns = start_ns + std::llround(due_ns);
  }
  // A queue that keeps growing could take many times as long to drain as to fill.
  give_up_ns_ = requests_.back().due_ns + std::llround(std::max(due_ns / 2, least_patience_ns));
}

std::vector<int64_t> OpenLoop::latencies_ns() const {
  return map_list(timed(), [](const Request& each) { return each.end_ns - each.due_ns; });
}

std::vector<double> OpenLoop::service_ms() const {
  std::vector<double> times;
  for (const Request& each : requests_) {
    if (each.is_served)
      times.push_back(static_cast<double>(std::max<int64_t>(each.end_ns - each.start_ns, 1)) / 1e6);
  }
  return times;
}

int64_t OpenLoop::served() const { return std::ranges::count_if(requests_, &Request::is_served); }

Queueing OpenLoop::queueing(int64_t streams) const {
  const auto in_ms = [](int64_t ns) { return static_cast<double>(ns) / 1e6; };
  double busy_ms = 0;
  for (const Request& request : requests_) busy_ms += in_ms(request.end_ns - request.start_ns);
  const int64_t last_ns = std::ranges::max(timed(), {}, &Request::end_ns).end_ns;
  Queueing seen{.rate = rate_,
                .span_ms = in_ms(last_ns - timed().front().due_ns) + 1000 / rate_,
                .unserved = std::ranges::count(timed(), false, &Request::is_served),
                .utilisation = rate_ * std::max(busy_ms, 1e-6) / 1000 /
                               static_cast<double>(std::max<int64_t>(served(), 1) * streams)};
  std::vector<double> lags_ms;
  for (const Request& request : timed()) {
    if (request.found_idle) lags_ms.push_back(in_ms(request.start_ns - request.due_ns));
  }
  if (lags_ms.empty()) return seen;
  std::ranges::sort(lags_ms);
  seen.lag_ms = lags_ms[lags_ms.size() / 2];
  seen.worst_lag_ms = lags_ms[lags_ms.size() * 99 / 100];
  return seen;
}

}  // namespace infermeter
