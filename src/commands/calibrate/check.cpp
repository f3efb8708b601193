#include "commands/calibrate/check.hpp"

#include <array>
#include <cmath>

#include "base/text.hpp"
#include "commands/calibrate/model_timer.hpp"
#include "measure/scheduler.hpp"
#include "prepare/pipeline.hpp"
#include "result/axes.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// Returns, for each process, the model's time in units of the reference's, if it follows that.
std::vector<double> measure_beside_reference(const SweepPlan& plan, const Setting& setting,
                                             Record& record) {
  CasePipeline pipeline(plan);
  std::optional<ReferenceTimer> reference;
  std::vector<double> readings_ms;
  std::vector<double> ratios;
  SchedulerHooks hooks{
      .prepare = [&](size_t row) { return pipeline.prepare(row, record).task(); },
      .check = [&](size_t row, const Effective& effective,
                   const TensorMap& outputs) { pipeline.verify(row, record, effective, outputs); },
      .changed =
          [&](size_t row) {
            if (record.complete) return pipeline.finish(row, record);
            if (readings_ms.empty()) return;
            std::vector<double> rounds = record.measurement.observations.back().round_medians_ms;
            for (size_t i = 0; i < rounds.size(); ++i)
              rounds[i] /= Speed{readings_ms.at(i), readings_ms.at(i + 1)}.ms();
            ratios.push_back(median(rounds));
            readings_ms.clear();
          }};
  if (follows_reference(record.point.device)) {
    hooks.between_rounds = [&](int& cpu) {
      if (record.complete) return;
      if (!reference)
        reference.emplace(plan.runtimes(), pipeline.prepare(0, record).config,
                          setting.reference_threads);
      readings_ms.push_back(reference->read_ms(cpu));
    };
  }
  record.complete = false;
  measure_rows(plan.runtimes(), {&record, 1}, std::array{RowGroup{0}}, plan.options().effort,
               hooks);
  return ratios;
}

}  // namespace

void check_prediction(Runtimes& runtimes, SweepOptions options, const DeviceProfile& profile,
                      const Setting& setting, Precision own, Record& record) {
  constexpr double notable_drift = 0.1;
  options.models = {record.point.model};
  options.axes.clear();
  for (const Axis& axis : axes()) options.axes[std::string(axis.name)] = {axis.text(record.point)};
  // The row names the arithmetic that was priced, and a quantised file runs as it is.
  if (is_quantised(own)) options.axes.erase("precision");
  for (const auto& [name, size] : record.point.dims) options.dims[name] = {size};
  options.shapes.clear();
  for (const auto& [name, shape] : record.point.shapes) options.inputs.options.shapes[name] = shape;
  std::vector<double> ratios;
  attempt(record, [&] { ratios = measure_beside_reference({runtimes, options}, setting, record); });
  if (record.status != Status::ok) {
    record.reason.insert(0, "it could not be measured: ");
    return;
  }

  const Estimate raw = record.prediction->checked_ms.emplace(record.summary->latency.median);
  if (!profile.machine || profile.machine->cpu != runtimes.host().machine().cpu ||
      setting.reference_ms <= 0 || setting.runtime_version != record.effective->runtime_version) {
    record.warn(warning::check_elsewhere);
    return;
  }
  if (ratios.empty()) return;
  for (double& ratio : ratios) ratio *= setting.reference_ms;
  const Estimate steady = record.prediction->checked_ms.emplace(estimate_over_time(ratios));
  if (std::abs(std::log(raw.value / steady.value)) > notable_drift) {
    record.warn(warning::speed_corrected, format_ms(raw.value),
                raw.value > steady.value ? "slower" : "faster");
  }
}

}  // namespace infermeter
