#include "predict/validation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <future>

#include "base/lists.hpp"
#include "predict/launch_fit.hpp"

namespace infermeter {
namespace {

constexpr size_t folds = 4;
constexpr size_t least_held_out = 8;
constexpr double common_error = 0.25;

struct HeldOut {
  std::vector<CallWork> work;
  std::vector<double> measured;
  std::vector<double> rows_ms;  // their sum, with a prediction only for a row that has no time
  std::vector<double> wholes_ms;
  std::vector<double> flops;
  std::vector<TimesByKernel> times_ms;                      // predicted
  std::map<std::string, std::pair<double, double>> misses;  // weighted errors, and their weights

  // The true time is taken as `ms` over `correction`.
  void add(const Fit& fit, std::span<const TableRow> rows, double ms, double correction = 1) {
    work.push_back({.kernels = static_cast<double>(rows.size())});
    measured.push_back(ms / correction);
    wholes_ms.push_back(ms);
    rows_ms.push_back(0);
    flops.push_back(0);
    times_ms.emplace_back();
    for (const TableRow& row : rows) {
      const KernelSpec spec = spec_in(row);
      const double predicted = fitted_time(fit, spec).ms;
      work.back().kernels_ms += predicted;
      rows_ms.back() += row.ms.value_or(predicted);
      work.back().launches += fitted_launches(fit, spec);
      times_ms.back()[spec.model_name()][row.key] += predicted;
      if (row.ms) {
        auto& [off, total] = misses[spec.model_name()];
        // The root keeps one long kernel from deciding.
        const double weight = std::sqrt(predicted);
        off += weight *
               std::min(std::abs(std::log((predicted + resolution_ms) / (*row.ms + resolution_ms))),
                        1.0);
        total += weight;
      }
      flops.back() += static_cast<double>(spec.flops);
    }
  }

  std::vector<double> predicted(const WholeStep& step) const {
    return map_list(work, [&](const CallWork& each) { return step.ms(each); });
  }
};

// A setting takes five fits, which share nothing that they change.
std::future<Fit> start_fit(std::vector<const Sample*> samples) {
  return std::async([own = std::move(samples)] { return fit_kernels(own); });
}

// The whole sample's time over the sum of its rows; nothing unless it has both.
std::optional<double> whole_over_rows(const Sample& sample) {
  double sum = 0;
  for (const TableRow& row : sample.rows) sum += row.ms.value_or(0);
  return sample.ms && sum > 0 ? std::optional(*sample.ms / sum) : std::nullopt;
}

// Two kinds of sample would put errors of measurement into the interval: one that takes little more
// than the profiler did, and one whose profiled and unprofiled runs disagree, as one was disturbed.
// On a GPU the two differ by the time that it waits for launches, so all samples count.
HeldOut hold_out_samples(const Setting& setting) {
  const std::span table = setting.table;
  constexpr double most_disagreement = 0.1;
  const auto is_long = [&](const Sample& sample) {
    return sample.ms > 8 * setting.profiler_ms * static_cast<double>(sample.rows.size());
  };
  std::vector<double> ratios = {1};
  for (const Sample& sample : table) {
    const auto ratio = whole_over_rows(sample);
    if (ratio && is_long(sample)) ratios.push_back(*ratio);
  }
  const double usual = median(ratios);
  const auto is_telling = [&](const Sample& sample) {
    return is_long(sample) &&
           std::abs(std::log(whole_over_rows(sample).value_or(usual) / usual)) < most_disagreement;
  };
  const bool has_enough = !setting.has_device_times && std::ranges::count_if(table, is_telling) >=
                                                           5 * static_cast<int64_t>(least_held_out);
  std::array<std::vector<const Sample*>, folds> out;
  std::array<std::future<Fit>, folds> fits;
  for (size_t fold = 0; fold < folds; ++fold) {
    std::vector<const Sample*> kept;
    size_t wholes = 0;
    for (const Sample& sample : table) {
      (sample.ms && wholes++ % folds == fold ? out[fold] : kept).push_back(&sample);
    }
    fits[fold] = start_fit(std::move(kept));
  }
  HeldOut held;
  for (size_t fold = 0; fold < folds; ++fold) {
    const Fit fit = fits[fold].get();
    for (const Sample* sample : out[fold]) {
      if (has_enough && !is_telling(*sample)) continue;
      // Each of its two timings errs by itself, so their mean is nearer to its true time. `usual`
      // keeps that mean at the level of the unprofiled runs.
      const double disagreement = has_enough ? whole_over_rows(*sample).value_or(usual) / usual : 1;
      held.add(fit, sample->rows, *sample->ms, std::sqrt(disagreement));
    }
  }
  return held;
}

HeldOut hold_out_rows(std::span<const Sample> table) {
  std::array<Sample, folds> kept;
  std::array<std::vector<TableRow>, folds> out;
  std::array<std::future<Fit>, folds> fits;
  for (size_t fold = 0; fold < folds; ++fold) {
    size_t count = 0;
    for (const Sample& sample : table) {
      for (const TableRow& row : sample.rows) {
        // No share of a time that is hardly above nothing means anything.
        const bool is_out = row.ms > 3 * resolution_ms && count++ % folds == fold;
        if (row.ms > 0.0) (is_out ? out[fold] : kept[fold].rows).push_back(row);
      }
    }
    fits[fold] = start_fit({&kept[fold]});
  }
  HeldOut held;
  for (size_t fold = 0; fold < folds; ++fold) {
    const Fit fit = fits[fold].get();
    for (const TableRow& row : out[fold]) held.add(fit, {&row, 1}, *row.ms);
  }
  return held;
}

// From the rows' own times where there are any. The errors of predicted ones would pass for a cost
// of each kernel.
WholeStep fit_sum_step(const HeldOut& held) {
  Matrix sums;
  for (size_t i = 0; i < held.work.size(); ++i)
    sums.push_back({held.rows_ms[i], held.work[i].kernels, 1});
  const std::vector<double> costs =
      fit_relative(sums, held.wholes_ms, std::vector<double>(sums.size(), 1), resolution_ms);
  return {costs[0], costs[1], costs[2]};
}

// A model of well-known types is predicted better than the generated networks, which are made to be
// hard. So each held-out error counts in units of its network's doubt.
void scale_by_doubt(const HeldOut& held, std::span<const double> predicted, Setting& setting) {
  for (auto& [name, model] : setting.fit.models) {
    const auto miss = held.misses.find(name);
    if (miss != held.misses.end() && miss->second.second > 0)
      model.error = miss->second.first / miss->second.second;
  }
  setting.fit.common_error = common_error;
  std::vector<double> doubts(predicted.size());
  std::ranges::transform(held.times_ms, doubts.begin(),
                         [&](const auto& times) { return doubt_of(setting.fit, times); });
  const double usual = setting.validation.usual_doubt = median(doubts);
  std::vector<double> scaled(predicted.size());
  for (size_t i = 0; i < scaled.size(); ++i) {
    scaled[i] = std::pow(held.measured[i] / std::max(predicted[i], 1e-9), usual / doubts[i]);
  }
  setting.validation.factors =
      validate(std::vector<double>(scaled.size(), 1), scaled, held.flops).factors;
}

}  // namespace

double doubt_of(const Fit& fit, const TimesByKernel& times_ms) {
  constexpr double error_of_the_untried = 0.3;
  // No choice of kernels takes away the machine's own unsteadiness.
  constexpr double least_doubt = 0.04;
  double total = 1e-9;
  double squares = 0;
  for (const auto& [name, kernels] : times_ms) {
    double ms = 0;
    double own_squares = 0;
    for (const auto& kernel : kernels) {
      ms += kernel.second;
      own_squares += kernel.second * kernel.second;
    }
    const auto model = fit.models.find(name);
    const bool is_tried = model != fit.models.end() && model->second.error > 0;
    squares += is_tried ? std::pow(model->second.error, 2) *
                              std::lerp(own_squares, ms * ms, fit.common_error)
                        : std::pow(ms * error_of_the_untried, 2);
    total += ms;
  }
  return std::hypot(std::sqrt(squares) / total, least_doubt);
}

Validation validate(std::span<const double> predicted, std::span<const double> measured,
                    std::span<const double> flops) {
  // With so little to go by, a prediction is good to a factor of two at best.
  Validation validation{.count = std::ssize(measured), .factors = {0.5, 2}};
  if (measured.empty()) return validation;
  std::vector<double> ratios;
  std::vector<double> prices;
  for (size_t i = 0; i < measured.size(); ++i) {
    ratios.push_back(measured[i] / std::max(predicted[i], 1e-9));
    if (flops[i] > 0) prices.push_back(measured[i] / flops[i]);
  }
  const double price = prices.empty() ? 0 : median(prices);
  const auto count = static_cast<double>(measured.size());
  for (size_t i = 0; i < measured.size(); ++i) {
    validation.mean_error += std::abs(predicted[i] / measured[i] - 1) / count;
    validation.flops_error += std::abs(price * flops[i] / measured[i] - 1) / count;
  }
  // These ranks leave a new case a chance of at most 5% to fall beyond each end.
  std::ranges::sort(ratios);
  const size_t outside = std::max<size_t>((ratios.size() + 1) / 20, 1) - 1;
  const Interval seen{std::min(ratios[outside], 1.0),
                      std::max(ratios[ratios.size() - 1 - outside], 1.0)};
  validation.factors = ratios.size() >= least_held_out
                           ? seen
                           : Interval{std::min(seen.low, 0.5), std::max(seen.high, 2.0)};
  return validation;
}

Interval factors_of(std::span<const Sample> samples, const Fit& fit) {
  HeldOut held;
  for (const Sample& sample : samples) {
    CallWork work{.kernels = static_cast<double>(sample.rows.size())};
    for (const TableRow& row : sample.rows) work.kernels_ms += row.ms.value_or(0);
    if (sample.ms || work.kernels_ms > 0)
      held.add(fit, sample.rows, sample.ms.value_or(fit.whole.ms(work)));
  }
  return validate(held.predicted(fit.whole), held.measured, held.flops).factors;
}

void fit_setting(Setting& setting) {
  std::vector<const Sample*> all(setting.table.size());
  std::ranges::transform(setting.table, all.begin(), [](const Sample& each) { return &each; });
  std::future<Fit> fit = start_fit(all);
  const auto wholes = static_cast<size_t>(
      std::ranges::count_if(all, [](const Sample* sample) { return sample->ms.has_value(); }));
  const bool has_wholes = wholes >= folds;
  const HeldOut held = has_wholes ? hold_out_samples(setting) : hold_out_rows(setting.table);
  setting.fit = fit.get();
  WholeStep& step = setting.fit.whole;
  if (setting.has_device_times && !held.misses.empty()) {
    step = fit_launch_step(setting.table);
  } else if (wholes >= least_held_out) {
    step = fit_sum_step(held);
  }
  const std::vector<double> predicted = held.predicted(step);
  setting.validation = validate(predicted, held.measured, held.flops);
  // The types of a GPU's kernels say nothing of a call that the host holds up.
  if (has_wholes && predicted.size() >= 5 * least_held_out && !held.misses.empty() && !step.launch)
    scale_by_doubt(held, predicted, setting);
  setting.validation.basis = has_wholes
                                 ? "whole models"
                                 : (held.measured.empty() ? "nothing, as too little was timed"
                                                          : "kernels alone, not on whole models");
}

}  // namespace infermeter
