#include "predict/fit.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "predict/features.hpp"

namespace infermeter {
namespace {

// The first of cost_terms(): a call, FLOPs and bytes. Few rows can price no more than those.
constexpr size_t plain_terms = 5;
constexpr size_t least_rows = 4;
constexpr size_t rows_for_all_terms = 40;
// A kernel this many times larger than any of its type's rows is an extrapolation.
constexpr double trusted_growth = 4;

double time_by(const KernelModel& model, const KernelSpec& spec) {
  double cost = 0;
  for (size_t term = 0; term < model.prices.size(); ++term) {
    if (model.prices[term] > 0) cost += model.prices[term] * cost_terms()[term].of(spec);
  }
  if (model.trees.empty()) return cost;
  const double factor = std::exp(evaluate(model.trees, values_of(tree_features(), spec)));
  return std::max((cost + resolution_ms) * factor - resolution_ms, cost * factor / 2);
}

double window_of(const KernelSpec& spec) {
  return spec.weight_bytes > 0 ? static_cast<double>(std::max(spec.window_width, spec.stride)) : 1;
}

// The 1x1 convolution over gathered windows that does the same arithmetic. Some runtimes do a 3x3
// one in under half of that time, by Winograd's method, so it counts halfway between the two.
KernelSpec as_pointwise(KernelSpec spec) {
  constexpr double winograd_share = 0.65;
  const bool may_save = spec.window_height == 3 && spec.window_width == 3 && spec.stride == 1;
  const auto window = static_cast<double>(spec.window_height * spec.window_width);
  const double share = may_save ? winograd_share : 1;
  const auto scale = [](int64_t& size, double factor) {
    size = std::max<int64_t>(std::llround(static_cast<double>(size) * factor), 1);
  };
  scale(spec.in_channels, share * window / static_cast<double>(std::max<int64_t>(spec.groups, 1)));
  scale(spec.flops, share);
  spec.type = "Pointwise";
  spec.in_height = spec.out_height;
  spec.in_width = spec.out_width;
  spec.window_height = spec.window_width = spec.stride = spec.dilation = spec.groups = 1;
  spec.pad = 0;
  return spec;
}

struct Timed {
  KernelSpec spec;
  double ms;
};

// A kernel on less than this takes no time for its size, so the rows of a type that was timed only
// on scalars say nothing of tensors.
constexpr double telling_bytes = 4096;

// An amount that is tiny in every row can stand in for the cost of a call, at a price that makes
// nonsense of a real kernel.
bool is_telling(const Quantity& term, double most) {
  constexpr double telling_count = 32;
  // What a cache spills grows with the cube of the bytes until they about fill it.
  if (term.name == "bytes_past_1mb") return most >= 1e5;
  if (term.name == "bytes_past_16mb") return most >= 3e6;
  if (contains(term.name, "bytes") || contains(term.name, "flops")) return most >= telling_bytes;
  return term.name == "call" || most >= telling_count;
}

// Of the plain terms, one that tells nothing here keeps the price that it has in `general`.
KernelModel fit_model(std::span<const Timed> rows, bool is_plain, const KernelModel& general = {}) {
  KernelModel model;
  for (const Timed& row : rows) widen_range(model, row.spec);
  is_plain = is_plain || model.most_bytes < telling_bytes;
  Matrix terms;
  Matrix features;
  std::vector<double> times;
  for (const auto& [spec, ms] : rows) {
    terms.push_back(values_of(is_plain ? cost_terms().first(plain_terms) : general_terms(), spec));
    if (!is_plain) features.push_back(values_of(tree_features(), spec));
    times.push_back(ms);
  }
  std::vector<size_t> untold;
  for (size_t term = 0; term < terms.front().size(); ++term) {
    const auto amount = [&](const std::vector<double>& row) { return row[term]; };
    if (is_telling(cost_terms()[term], amount(std::ranges::max(terms, {}, amount)))) continue;
    for (std::vector<double>& row : terms) row[term] = 0;
    if (term < general.prices.size()) untold.push_back(term);
  }
  const auto complete = [&] {
    for (const size_t term : untold) model.prices[term] = general.prices[term];
    return model;
  };
  std::vector<double> weights(rows.size(), 1);
  model.prices = fit_relative(terms, times, weights, resolution_ms);
  if (is_plain) return complete();

  // Long kernels decide a model's time, and are also timed more exactly.
  for (size_t row = 0; row < rows.size(); ++row) {
    weights[row] = std::pow(dot(terms[row], model.prices) + resolution_ms, 0.3);
  }
  model.prices = fit_relative(terms, times, weights, resolution_ms);
  for (size_t row = 0; row < rows.size(); ++row) {
    times[row] =
        std::log((times[row] + resolution_ms) / (dot(terms[row], model.prices) + resolution_ms));
  }
  model.trees = fit_trees(features, times, weights);
  return complete();
}

// Most types always take the same number. A library chooses among methods for the others.
KernelModel fit_launch_count(std::span<const Timed> rows) {
  const std::vector<double> counts = map_list(rows, &Timed::ms);
  KernelModel model{.prices = {median(counts)}};
  if (model.prices[0] == 0 || std::ranges::min(counts) == std::ranges::max(counts)) return model;
  model.trees = fit_trees(
      map_list(rows, [](const Timed& row) { return values_of(tree_features(), row.spec); }),
      map_list(counts,
               [&](double count) { return std::log(std::max(count, 0.5) / model.prices[0]); }),
      std::vector<double>(rows.size(), 1));
  return model;
}

// Each type has prices of its own, drawn towards those that all types share, since a few hundred
// sums cannot settle so many by themselves.
Fit fit_to_wholes(std::span<const Sample* const> samples) {
  constexpr double pull = 0.01;
  Fit fit;
  std::vector<std::map<std::string, std::vector<double>>> sums;
  std::vector<double> times;
  Matrix shared;
  for (const Sample* sample : samples) {
    if (!sample->ms) continue;
    times.push_back(*sample->ms);
    shared.emplace_back(plain_terms);
    auto& by_type = sums.emplace_back();
    for (const TableRow& row : sample->rows) {
      const KernelSpec spec = spec_in(row);
      widen_range(fit.models[spec.model_name()], spec);
      std::vector<double>& sum = by_type.try_emplace(spec.model_name(), plain_terms).first->second;
      for (size_t term = 0; term < plain_terms; ++term) {
        sum[term] += cost_terms()[term].of(spec);
        shared.back()[term] += cost_terms()[term].of(spec);
      }
    }
  }
  std::vector<double> weights(times.size(), 1);
  fit.fallback.prices = fit_relative(shared, times, weights, resolution_ms);

  const size_t columns = fit.models.size() * plain_terms;
  Matrix rows(times.size(), std::vector<double>(columns));
  std::ranges::transform(times, weights.begin(), [](double ms) { return 1 / (ms * ms); });
  size_t column = 0;
  for (const auto& [name, model] : fit.models) {
    for (size_t term = 0; term < plain_terms; ++term, ++column) {
      double square = 0;
      for (size_t i = 0; i < sums.size(); ++i) {
        if (sums[i].contains(name)) rows[i][column] = sums[i][name][term];
        square += weights[i] * rows[i][column] * rows[i][column];
      }
      rows.emplace_back(columns).at(column) = 1;
      times.push_back(fit.fallback.prices[term]);
      weights.push_back(pull * square);
    }
  }
  const std::vector<double> prices = fit_non_negative(rows, times, weights);
  auto next = prices.begin();
  for (auto& [name, model] : fit.models) {
    model.prices.assign(next, next + plain_terms);
    next += plain_terms;
  }
  return fit;
}

}  // namespace

void widen_range(KernelModel& model, const KernelSpec& spec) {
  model.most_window = std::max(model.most_window, window_of(spec));
  ++model.rows;
  model.most_flops = std::max(model.most_flops, static_cast<double>(spec.flops));
  model.most_bytes = std::max(model.most_bytes, spec.bytes());
}

KernelSpec spec_in(const TableRow& row) {
  const auto spec = parse_key(row.key);
  if (!spec) throw InputError("the profile's row " + quote(row.key) + " is damaged");
  return *spec;
}

KernelTime fitted_time(const Fit& fit, const KernelSpec& spec) {
  if (const auto own = fit.models.find(spec.model_name()); own != fit.models.end()) {
    const KernelModel& model = own->second;
    const bool is_inside =
        static_cast<double>(spec.flops) <= trusted_growth * model.most_flops &&
        spec.bytes() <= trusted_growth * model.most_bytes &&
        (model.most_window == 0 || window_of(spec) <= trusted_growth * model.most_window);
    return {time_by(model, spec), is_inside ? "fitted" : "extrapolated"};
  }
  const KernelModel* nearest = nullptr;
  const std::string start = spec.type + " ";
  for (auto other = fit.models.lower_bound(start);
       other != fit.models.end() && other->first.starts_with(start); ++other) {
    if (nearest == nullptr || other->second.rows > nearest->rows) nearest = &other->second;
  }
  if (nearest != nullptr) return {time_by(*nearest, spec), "extrapolated"};
  if (spec.type == "Conv" || spec.type == "GroupedConv" || spec.type == "StemConv") {
    const KernelTime kin = fitted_time(fit, as_pointwise(spec));
    if (kin.source != "unknown") return {kin.ms, "extrapolated"};
  }
  return {std::max(time_by(fit.fallback, spec), resolution_ms), "unknown"};
}

double fitted_launches(const Fit& fit, const KernelSpec& spec) {
  if (fit.launch_counts.empty()) return 1;
  const auto own = fit.launch_counts.find(spec.model_name());
  return own == fit.launch_counts.end() ? 1 : time_by(own->second, spec);
}

Fit fit_kernels(std::span<const Sample* const> samples) {
  std::map<std::string, std::vector<Timed>> counted;
  std::map<std::string, std::vector<Timed>> by_model;
  std::vector<Timed> all;
  for (const Sample* sample : samples) {
    for (const TableRow& row : sample->rows) {
      if (!row.ms) continue;
      all.push_back({spec_in(row), *row.ms});
      by_model[all.back().spec.model_name()].push_back(all.back());
      if (row.launches)
        counted[all.back().spec.model_name()].push_back({all.back().spec, *row.launches});
    }
  }
  if (all.empty()) return fit_to_wholes(samples);
  Fit fit{.fallback = fit_model(all, true)};
  for (const auto& [name, rows] : by_model) {
    if (rows.size() >= least_rows)
      fit.models[name] = fit_model(rows, rows.size() < rows_for_all_terms, fit.fallback);
  }
  for (const auto& [name, rows] : counted) fit.launch_counts[name] = fit_launch_count(rows);
  return fit;
}

}  // namespace infermeter
