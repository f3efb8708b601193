#include "backends/tvm/kernel_timer.hpp"

#include <chrono>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr int64_t most_runs_kept = 2000;

// CUPTI's records go by the real-time clock.
int64_t time_ns(bool on_gpu) {
  using std::chrono::nanoseconds;
  return on_gpu ? nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()
                : nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

KernelTimer::KernelTimer(const TvmApi& api, const TvmValue& machine, std::vector<TvmCall> calls,
                         const SessionConfig& config)
    : calls_(std::move(calls)),
      on_gpu_(config.device == "cuda"),
      recorder_(on_gpu_ ? record_activity(config) : nullptr) {
  // Its arguments are the function, its symbol, whether it is yet to run, and more.
  const auto instrument = [](void* self, const TVMFFIAny* arguments, int32_t /*count*/,
                             TVMFFIAny* /*result*/) noexcept {
    try {
      static_cast<KernelTimer*>(self)->on_call(text_of(arguments[1]), arguments[2].v_int64 != 0);
      return 0;
    } catch (const std::exception&) {
      return -1;
    }
  };
  api.call(api.method(machine, "set_instrument"), {api.callback(this, instrument).any});
}

void KernelTimer::start_run() {
  if (++runs_ > most_runs_kept) return;
  if (runs_ == 2) {
    spans_.clear();
    span_sites_.clear();
  }
  for (auto& entry : symbols_) entry.second.calls_in_run = 0;
}

void KernelTimer::on_call(std::string_view symbol, bool is_before) {
  // These allocate, free and check shapes.
  if (symbol.starts_with("vm.builtin.") || runs_ > most_runs_kept) return;
  if (is_before) {
    start_ns_ = time_ns(on_gpu_);
    return;
  }
  spans_.push_back({start_ns_, time_ns(on_gpu_)});
  auto known = symbols_.find(symbol);
  if (known == symbols_.end()) known = symbols_.emplace(symbol, Symbol{}).first;
  auto& [sites, calls_in_run] = known->second;
  if (calls_in_run == sites.size()) {
    sites.push_back(sites_.size());
    sites_.push_back({known->first, calls_in_run});
  }
  span_sites_.push_back(sites[calls_in_run++]);
}

std::vector<double> KernelTimer::times_of_spans() const {
  if (on_gpu_)
    return map_list(busy_by_span(spans_, recorder_ ? recorder_->take() : std::vector<DeviceWork>()),
                    &Busy::ms);
  return map_list(spans_, [](const HostSpan& span) {
    return static_cast<double>(span.end_ns - span.start_ns) / 1e6;
  });
}

// Counted from the end, since a reshape becomes a view everywhere but at an output.
const TvmCall* KernelTimer::call_at(const Site& site) const {
  size_t left = symbols_.at(site.symbol).sites.size() - site.occurrence;
  for (size_t index = calls_.size(); index-- > 0;) {
    if (calls_[index].symbol == site.symbol && --left == 0) return &calls_[index];
  }
  return nullptr;
}

std::vector<Kernel> KernelTimer::kernels() const {
  std::vector<Kernel> kernels;
  std::map<size_t, std::vector<double>> by_site;
  const std::vector<double> spans_ms = times_of_spans();
  for (size_t span = 0; span < spans_ms.size(); ++span)
    by_site[span_sites_[span]].push_back(spans_ms[span]);
  for (const auto& [index, times_ms] : by_site) {
    const Site& site = sites_[index];
    const TvmCall* call = call_at(site);
    kernels.push_back(
        {call == nullptr || call->values.empty() ? site.symbol : join(call->values, " + "),
         site.symbol, call == nullptr ? "" : call->precision, median(times_ms)});
  }
  return kernels;
}

}  // namespace infermeter
