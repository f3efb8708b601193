#include "result/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/text.hpp"

namespace infermeter {
namespace {

// Takes each step, a member or a function, in turn. Anything missing on the way gives nothing.
template <class Value, class... Steps>
std::optional<double> follow(const std::optional<Value>& value, Steps... steps);

std::optional<double> follow(double value) { return value; }

template <class Value, class Step, class... Steps>
  requires(!requires(Value value) { value.has_value(); })
std::optional<double> follow(const Value& value, Step step, Steps... steps) {
  return follow(std::invoke(step, value), steps...);
}

template <class Value, class... Steps>
std::optional<double> follow(const std::optional<Value>& value, Steps... steps) {
  return value ? follow(*value, steps...) : std::nullopt;
}

template <auto... steps>
constexpr Figure::Read of_row = [](const Record& row) { return follow(row, steps...); };
template <auto... steps>
constexpr auto of_median = of_row<&Record::summary, &Summary::latency, &Latency::median, steps...>;
template <auto step>
constexpr auto of_accuracy = of_row<&Record::accuracy, step>;
template <auto... steps>
constexpr auto of_gpu = of_row<&Record::measurement, &Measurement::gpu, steps...>;
template <auto... steps>
constexpr auto of_load = of_row<&Record::load, steps...>;
template <auto measure>
constexpr auto of_likeness = of_row<&Record::error, &OutputError::likeness, measure>;
template <auto rate>
constexpr Figure::Derived if_measured = {
    [](const Record& row) { return row.summary ? follow(row, rate) : std::nullopt; }};

double sample_ms(const Record& row) { return 1000 / row.samples_per_s(); }
int64_t count_processes(const Record& row) { return std::ssize(row.measurement.observations); }
int64_t count_wrong(const Accuracy& accuracy) { return accuracy.samples - accuracy.correct; }
bool has_reasons(const std::set<std::string>& reasons) { return !reasons.empty(); }

std::optional<double> realtime_factor(const Record& row) {
  return row.covered_ms > 0 ? std::optional(row.time().value / *row.covered_ms) : std::nullopt;
}

// Rounding alone leaves every measure of likeness at its best.
template <auto measure>
bool shows_loss(const Record& row) {
  return row.error && row.error->rel_l2 > rounding_error && row.error->likeness.*measure;
}
bool every_row(const Record& /*row*/) { return true; }
bool is_scored(const Record& row) { return row.accuracy.has_value(); }
// An operator's first axis is no batch of samples.
bool has_samples(const Record& row) { return !row.work; }

namespace figure_table {

using enum Unit;
using enum Figure::Group;
using enum Figure::Place;
using Derived = Figure::Derived;
// clang-format off
constexpr auto rows = std::to_array<Figure>({
    {timing, "median_ms", ms, of_median<&Estimate::value>, "median", headline, 0, every_row},
    {timing, "", half_width, of_median<&Estimate::known_width>, "95%", headline, 0, every_row},
    {timing, "ci_low_ms", ms, of_median<&Estimate::interval, &Interval::low>},
    {timing, "ci_high_ms", ms, of_median<&Estimate::interval, &Interval::high>},
    {timing, "mean_ms", ms, &Latency::mean, "mean", details | page_details, 1, every_row},
    {timing, "std_ms", ms, &Latency::std, "std", details, 1, every_row},
    {timing, "min_ms", ms, &Latency::min, "min", page_details, 0},
    {timing, "max_ms", ms, &Latency::max, "max", page_details, 2},
    {timing, "p90_ms", ms, &Latency::p90, "p90", details | page_details, 1, every_row},
    {timing, "p95_ms", ms, &Latency::p95, "p95", details | page_details, 1, every_row},
    {timing, "p99_ms", ms, &Latency::p99, "p99", details | page_column, 1, every_row},
    {timing, "sample_ms", ms, if_measured<sample_ms>, "per sample", headline, 3, has_samples},
    {timing, "calls_per_s", per_second, if_measured<&Record::calls_per_s>,
     "calls/s", details, 0, every_row},
    {timing, "samples_per_s", per_second, if_measured<&Record::samples_per_s>,
     "samples/s", headline | page_column, 3, has_samples},
    {timing, "load_ms", ms, &ProcessFigures::load_ms,
     "load", details | page_details, 5, every_row},
    {timing, "first_run_ms", ms, &ProcessFigures::first_run_ms,
     "1st run", details | page_details, 5, every_row},
    {timing, "warmup_ms", ms, &ProcessFigures::warmup_ms, "warm-up", details, 5, every_row},
    {timing, "peak_memory_mb", megabytes, &ProcessFigures::peak_memory_mb,
     "memory", details | page_column, 5, every_row},
    {timing, "rel_l2", error, of_row<&Record::error, &OutputError::rel_l2>,
     "error", headline | page_column, 4, every_row},
    {timing, "max_abs", error, of_row<&Record::error, &OutputError::max_abs>},
    {timing, "processes", count, of_row<count_processes>},
    {timing, "calls", count, of_row<&Record::measurement, &Measurement::calls>},

    {scores, "samples", count, of_accuracy<&Accuracy::samples>, "samples", extras},
    {scores, "correct", count, of_accuracy<&Accuracy::correct>},
    {scores, "", count, of_accuracy<count_wrong>, "wrong", extras},
    {scores, "top1", share, of_accuracy<&Accuracy::top1>, "top-1", headline | page_column, 4},
    {scores, "top5", share, &Accuracy::top5, "top-5", extras},
    {scores, "loss", nats, &Accuracy::loss, "loss", headline | page_column, 4, is_scored},
    {scores, "agreement", share, &Accuracy::agreement, "agreement", extras, 9, is_scored},

    {running, "converted_flops_share", share,
     of_row<&Record::conversion, &PrecisionChange::flops_share>},
    {running, "speed_only", flag, of_row<&Record::is_speed_only>},
    {running, "compile_ms", ms, of_row<&Record::compilation, &Compilation::ms>},
    {running, "device_ms", ms, of_row<&Record::summary, &Summary::device_ms>,
     "on device", extras},
    {running, "gflop_per_s", billions_per_second, Derived{of_row<&Record::gflop_per_s>},
     "GFLOP/s", headline | page_column, 2},
    {running, "gb_per_s", billions_per_second, Derived{of_row<&Record::gb_per_s>},
     "GB/s", headline | page_column, 2},
    {running, "cpu_ms", ms, of_row<&Record::summary, &Summary::cpu_ms>, "CPU time", details | page_details},
    {running, "realtime_factor", factor, if_measured<realtime_factor>,
     "real-time factor", headline | page_column, 2},
    {running, "cosine", near_one, of_likeness<&Likeness::cosine>,
     "cosine", extras | page_column, 4, shows_loss<&Likeness::cosine>},
    {running, "top_agreement", share, of_likeness<&Likeness::agreement>,
     "same top", extras | page_column, 4, shows_loss<&Likeness::agreement>},
    {running, "kl", error, of_likeness<&Likeness::kl>,
     "KL", extras | page_column, 4, shows_loss<&Likeness::kl>},
    {running, "neighbours", share, of_likeness<&Likeness::neighbours>,
     "neighbours", extras | page_column, 4, shows_loss<&Likeness::neighbours>},
    {running, "boxes", share, of_likeness<&Likeness::boxes>,
     "boxes", extras | page_column, 4, shows_loss<&Likeness::boxes>},

    {load, "load_rate", per_second, of_load<&Load::rate>},
    {load, "max_rate", per_second, of_load<&Load::max_rate, &Interval::low>,
     "highest rate", headline | page_column, 1},
    {load, "max_rate_high", per_second, of_load<&Load::max_rate, &Interval::high>},
    {load, "achieved_rate", per_second, of_load<&Load::achieved_rate>},
    {load, "utilisation", share, of_load<&Load::utilisation>, "busy", headline | page_column, 1},
    {load, "late", count, of_load<&Load::late>, "late", headline | page_column, 1},
    {load, "unserved", count, of_load<&Load::unserved>},
    {load, "sender_lag_ms", ms, of_load<&Load::sender_lag_ms>, "sender's lag", extras},

    {gpu, "gpu_memory_mb", megabytes, of_gpu<&GpuReadings::memory_mb>, "GPU memory", extras},
    {gpu, "gpu_clock_mhz", megahertz, of_gpu<&GpuReadings::clock_mhz>, "clock", extras},
    {gpu, "gpu_throttled", flag, of_gpu<&GpuReadings::throttled_by, has_reasons>},
    {gpu, "gpu_power_w", watts, of_gpu<&GpuReadings::power_w>, "power", extras},
    {gpu, "gpu_energy_mj", millijoules, of_gpu<&GpuReadings::energy_mj>, "energy", extras},
    {gpu, "idle_ms", ms, &Record::idle_ms},
});
// clang-format on

}  // namespace figure_table

std::optional<double> read_figure(const Record& row, Figure::Derived derived) {
  return derived.read(row);
}
std::optional<double> read_figure(const Record& row, double ProcessFigures::* member) {
  return follow(row.summary, member);
}
template <class Value>
std::optional<double> read_figure(const Record& row, Value Latency::* member) {
  return follow(row.summary, &Summary::latency, member);
}
std::optional<double> read_figure(const Record& row, std::optional<double> Accuracy::* member) {
  return follow(row.accuracy, member);
}
std::optional<double> read_figure(const Record& row, std::invocable<const Record&> auto read) {
  return std::invoke(read, row);
}

}  // namespace

std::string format_in(Unit unit, std::optional<double> value) {
  if (!value) return "-";
  const double x = *value;
  // clang-format off
  switch (unit) {
    case Unit::ms: return format_ms(x);
    case Unit::megabytes: return format_bytes(x * bytes_per_mb);
    case Unit::per_second: return format_count(x);
    case Unit::factor:
    case Unit::billions_per_second: return format_figure(x);
    case Unit::count: return fmt::format("{:.0f}", x);
    case Unit::share: return fmt::format("{:.2f}%", 100 * x);
    case Unit::half_width:
      return x < 10 ? fmt::format("±{:.{}f}%", 100 * x, x < 0.1 ? 1 : 0) : "wide";
    case Unit::error: return x > 1e99 ? "inf" : (x == 0 ? "0" : fmt::format("{:.1e}", x));
    case Unit::nats: return fmt::format("{:.4f}", x);
    case Unit::near_one: return fmt::format("{:.5f}", x);
    case Unit::megahertz: return fmt::format("{:.0f} MHz", x);
    case Unit::watts: return format_figure(x) + " W";
    case Unit::millijoules: return format_figure(x) + " mJ";
    case Unit::flag: break;
  }
  // clang-format on
  return x == 0 ? "false" : "true";
}

std::optional<double> Figure::of(const Record& record) const {
  return std::visit([&](auto from) { return read_figure(record, from); }, source);
}

std::string Figure::cell(const Record& record) const {
  const std::optional<double> value = of(record);
  const bool gets_one = has_cell != nullptr ? has_cell(record) : value.has_value();
  return record.summary && gets_one ? format_in(unit, value) : "";
}

bool Figure::is_always_shown() const { return has_cell == every_row; }

std::span<const Figure> figures() { return figure_table::rows; }

std::vector<Figure> figures_in(int places) {
  std::vector<Figure> shown;
  std::ranges::copy_if(figure_table::rows, std::back_inserter(shown),
                       [&](const Figure& figure) { return (figure.places & places) != 0; });
  std::ranges::stable_sort(shown, {}, &Figure::order);
  return shown;
}

}  // namespace infermeter
