#include "backends/tvm/kernel_timer.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr size_t most_runs_kept = 2000;

}  // namespace

KernelTimer::KernelTimer(const TvmApi& api, const TvmValue& machine, std::vector<TvmCall> calls,
                         std::function<void()> synchronise)
    : calls_(std::move(calls)), synchronise_(std::move(synchronise)) {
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
  if (++runs_ == 2) {
    for (Site& site : sites_) site.times_ms.clear();
  }
  for (auto& entry : symbols_) entry.second.calls_in_run = 0;
}

void KernelTimer::on_call(std::string_view symbol, bool is_before) {
  // These allocate, free and check shapes.
  if (symbol.starts_with("vm.builtin.")) return;
  synchronise_();
  if (is_before) {
    start_ = Clock::now();
    return;
  }
  const double ms = to_ms(Clock::now() - start_);
  auto known = symbols_.find(symbol);
  if (known == symbols_.end()) known = symbols_.emplace(symbol, Symbol{}).first;
  auto& [sites, calls_in_run] = known->second;
  if (calls_in_run == sites.size()) {
    sites.push_back(sites_.size());
    sites_.push_back({known->first, calls_in_run});
  }
  std::vector<double>& times_ms = sites_[sites[calls_in_run++]].times_ms;
  if (times_ms.size() < most_runs_kept) times_ms.push_back(ms);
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
  for (const Site& site : sites_) {
    if (site.times_ms.empty()) continue;
    const TvmCall* call = call_at(site);
    kernels.push_back(
        {call == nullptr || call->values.empty() ? site.symbol : join(call->values, " + "),
         site.symbol, call == nullptr ? "" : call->precision, median(site.times_ms)});
  }
  return kernels;
}

}  // namespace infermeter
