#include "commands/calibrate/check.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/text.hpp"
#include "commands/calibrate/model_timer.hpp"
#include "prepare/pipeline.hpp"
#include "prepare/verify.hpp"
#include "result/axes.hpp"
#include "runtime/machine.hpp"

namespace infermeter {
namespace {

// For each process, the model's time in units of the reference's.
std::vector<double> measure_beside_reference(Runtimes& runtimes, const Prepared& prepared,
                                             const Effort& effort, Record& record) {
  const Task task = prepared.task();
  ReferenceTimer reference_timer(runtimes, task.config);
  Measurement& measurement = record.measurement;
  const std::array<const Measurement*, 1> cases = {&measurement};
  std::vector<double> ratios;
  do {
    Observer observer(task, effort, runtimes.settings().limits, measurement);
    int cpu = -1;
    std::vector<double> references = {reference_timer.read_ms(cpu)};
    while (observer.wants_round()) {
      observer.run_round(cpu);
      references.push_back(reference_timer.read_ms(cpu));
    }
    observer.finish(std::ssize(ratios), measurement);
    if (ratios.empty()) {
      verify_row(record, prepared, {}, observer.effective(), observer.outputs(runtimes.scratch()));
    }
    std::vector<double> rounds = measurement.observations.back().round_medians_ms;
    for (size_t i = 0; i < rounds.size(); ++i)
      rounds[i] /= Speed{references[i], references[i + 1]}.ms();
    ratios.push_back(median(rounds));
  } while (!is_finished(effort, cases, estimate_over_time(ratios)));
  record.summary = summarise(measurement);
  return ratios;
}

}  // namespace

void check_prediction(Runtimes& runtimes, SweepOptions options, const DeviceProfile& profile,
                      const Setting& setting, Record& record) {
  constexpr double notable_drift = 0.1;
  options.models = {record.point.model};
  options.axes.clear();
  for (const Axis& axis : axes()) options.axes[std::string(axis.name)] = {axis.text(record.point)};
  for (const auto& [name, size] : record.point.dims) options.dims[name] = {size};
  try {
    const SweepPlan plan(runtimes, options);
    Preparer preparer(runtimes, options, plan);
    preparer.check_device(0, record);
    Prepared prepared = preparer.prepare(0, record);
    preparer.compile(0, prepared, record);
    std::vector<double> ratios =
        measure_beside_reference(runtimes, prepared, options.effort, record);
    const Estimate raw = record.summary->latency.median;
    if (!profile.machine || profile.machine->cpu != describe_machine().cpu ||
        setting.reference_ms <= 0 || setting.runtime_version != record.effective->runtime_version) {
      record.warn(
          "the profile is of another machine or runtime version, so the check compares unlike "
          "things");
      record.prediction->checked_ms = raw;
      return;
    }
    if (is_accelerator(setting.device)) {
      record.prediction->checked_ms = raw;
      return;
    }
    for (double& ratio : ratios) ratio *= setting.reference_ms;
    const Estimate steady = record.prediction->checked_ms.emplace(estimate_over_time(ratios));
    if (std::abs(std::log(raw.value / steady.value)) > notable_drift) {
      record.warn(fmt::format(
          "it took {} now, as the machine is {} than in calibration; the check allows for that",
          format_ms(raw.value), raw.value > steady.value ? "slower" : "faster"));
    }
  } catch (const std::runtime_error& error) {
    record.fail(status_of(error), fmt::format("it could not be measured: {}", error.what()));
  }
}

}  // namespace infermeter
