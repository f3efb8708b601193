#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "prepare/pipeline.hpp"
#include "prepare/workload/input_files.hpp"
#include "result/output_error.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

void compare_settings(Record& record, const SessionConfig& config, int64_t cpus) {
  const std::string& optimization = config.optimization;
  const Case& asked = record.point;
  const Effective& ran = *record.effective;
  const bool fell_back = ran.device == asked.device + std::string(with_cpu);
  if (ran.device != asked.device && !fell_back) {
    throw RunError(fmt::format("it ran on {}, not on {}", quote(ran.device), quote(asked.device)));
  }
  const bool on_cpu = asked.device == "cpu";
  if (on_cpu && ran.threads != asked.threads)
    record.warn(warning::threads_differ, plural(ran.threads, "thread"), asked.threads);
  if (ran.streams != asked.streams) {
    record.warn(warning::streams_differ, asked.backend, plural(ran.streams, "stream"),
                asked.streams);
  }
  if (on_cpu && ran.threads * ran.streams > cpus) {
    record.warn(warning::oversubscribed, ran.threads * ran.streams, plural(cpus, "processor"),
                ran.streams > 1 ? " or --streams" : "");
  }
  if (ran.precision != name_of(config.precision) && !(config.gpu.tf32 && ran.precision == "tf32")) {
    const bool is_emulated = config.precision != Precision::fp32 && ran.precision == "fp32";
    record.warn(warning::precision_differs, config.precision, asked.backend, ran.precision,
                is_emulated ? fmt::format(", so this is emulated {}", config.precision) : "");
  }
  if (ran.software_adapter) record.warn(warning::software_adapter);
  if (config.gpu.transfers_given && !config.gpu.time_transfers && ran.transfers == "timed")
    record.warn(warning::transfers_timed, asked.device);
  if (config.gpu.tf32 && is_accelerator(asked.device) && config.precision == Precision::fp32 &&
      ran.precision == "fp32")
    record.warn(warning::tf32_unused, asked.backend, asked.device);
  if (fell_back) {
    record.warn(warning::cpu_fallback, plural(std::ssize(ran.cpu_nodes), "node"),
                quote_list(ran.cpu_nodes, 3));
  }
  if (ran.optimization != optimization) {
    record.warn(warning::optimization_differs, asked.backend, quote(optimization),
                quote(ran.optimization));
  }
}

void compare_outputs(Record& record, const TensorMap& outputs, const TensorMap& reference) {
  const OutputCheck check = check_outputs(outputs, reference);
  record.error = check.error;
  if (!record.has_large_error()) return;
  const std::string how = std::isfinite(check.error.rel_l2)
                              ? fmt::format("by {}%", format_figure(100 * check.error.rel_l2))
                              : "in its shape, or in where it is NaN or infinite";
  record.warn(warning::output_differs, quote(check.worst_output), how);
}

void verify_outputs(Record& record, const Workload& work, const TensorMap& outputs) {
  if (work.is_random) {
    record.warn(warning::outputs_random);
  } else if (work.reference) {
    compare_outputs(record, outputs, *work.reference);
  } else {
    record.warn(warning::no_reference, work.unchecked);
  }
  if (!outputs.empty() &&
      std::ranges::all_of(outputs, [](const auto& output) { return output.second.size() == 0; })) {
    record.warn(warning::outputs_empty);
  }
  if (const auto name = find_nan(outputs)) record.warn(warning::output_nan, quote(*name));
}

}  // namespace

void CasePipeline::verify(size_t row, Record& record, const Effective& effective,
                          const TensorMap& outputs) const {
  const PreparedCase& prepared = *states_[row].prepared;
  Effective& ran = record.effective.emplace(effective);
  if (const auto& seen = kernels(row)) {
    if (!seen->precision.empty()) ran.precision = seen->precision;
    ran.kernels_by_precision = seen->products;
  }
  const SessionConfig& config = prepared.config;
  ran.model = config.model_path.empty() ? path_for_batch(record.point.model, record.point.batch)
                                        : prepared.work->model_name;
  ran.batch = prepared.work->batch;
  ran.changes = prepared.changes;
  ran.caches = prepared.cold_caches ? "cold" : "warm";
  compare_settings(record, config, runtimes_.host().machine().usable_cpus);
  record.non_finite_output = find_non_finite(outputs);
  verify_outputs(record, *prepared.work, outputs);
}

}  // namespace infermeter
