#include "phone_fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "predict/regression.hpp"
#include "predict/validation.hpp"
#include "restore_kernels.hpp"

namespace infermeter {
namespace {

// A price at twice what is usual counts as much as one network that is off by this share.
constexpr double pull = 0.03;
// No price falls below this share of what is usual, so that no kind of work is free.
constexpr double least_share = 0.2;
constexpr size_t least_families = 4;

using Numbers = std::vector<double>;
using Indices = std::vector<size_t>;

template <class Value>
std::vector<Value> pick(const std::vector<Value>& values, const Indices& indices) {
  std::vector<Value> picked(indices.size());
  std::ranges::transform(indices, picked.begin(), [&](size_t index) { return values[index]; });
  return picked;
}

// How much of what each price is for these float32 kernels do.
std::vector<double> priced_amounts(std::span<const KernelSpec> kernels, bool is_gpu) {
  std::vector<double> amounts = phone_prices().amounts(kernels);
  for (size_t price = 0; price < amounts.size(); ++price) {
    if (!is_gpu && phone_prices().names()[price].starts_with("gpu_")) amounts[price] = 0;
  }
  return amounts;
}

Numbers fit_freely(const Matrix& amounts, const Numbers& ms) {
  return fit_relative(amounts, ms, Numbers(ms.size(), 1), resolution_ms);
}

// Weighing outliers down, as fit_freely does, would make FLOPs alone look worse than they are.
Numbers fit_line(const Matrix& flops, const Numbers& ms) {
  Numbers weights(ms.size());
  std::ranges::transform(ms, weights.begin(), [](double each) { return 1 / (each * each); });
  return fit_non_negative(flops, ms, weights);
}

double geometric_mean(const Numbers& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

// The unknowns are what each price adds to its least, as a share of the usual one.
Numbers fit_near(const Numbers& usual, Matrix rows, const Numbers& ms) {
  Numbers targets;
  Numbers weights;
  for (size_t i = 0; i < ms.size(); ++i) {
    targets.push_back(ms[i] - least_share * dot(rows[i], usual));
    weights.push_back(1 / (ms[i] * ms[i]));
    std::ranges::transform(rows[i], usual, rows[i].begin(), std::multiplies());
  }
  for (size_t price = 0; price < usual.size(); ++price) {
    rows.emplace_back(usual.size()).at(price) = 1;
    targets.push_back(1 - least_share);
    weights.push_back(pull * pull);
  }
  Numbers prices = fit_non_negative(rows, targets, weights);
  for (size_t price = 0; price < usual.size(); ++price) {
    prices[price] = (prices[price] + least_share) * usual[price];
  }
  return prices;
}

// Settings that run the same code, and so differ less in their mix of prices than in their speed.
struct Kind {
  Matrix amounts;  // by network
  Matrix ms;       // by setting, then by network
  Indices entries;

  // The prices of each setting.
  Matrix fit(const Indices& networks) const {
    const Matrix rows = pick(amounts, networks);
    Numbers mix(phone_prices().names().size());
    for (const Numbers& all : ms) {
      const Numbers times = pick(all, networks);
      const Numbers own = fit_freely(rows, times);
      const double scale = geometric_mean(times) * static_cast<double>(ms.size());
      for (size_t price = 0; price < mix.size(); ++price) mix[price] += own[price] / scale;
    }
    Matrix prices;
    for (const Numbers& all : ms) {
      const Numbers times = pick(all, networks);
      const double scale = geometric_mean(times);
      Numbers usual = mix;
      for (double& price : usual) price *= scale;
      prices.push_back(fit_near(usual, rows, times));
    }
    return prices;
  }
};

struct Networks {
  Indices used;
  std::map<std::string, Indices> families;
  Matrix flops;  // 1, and the FLOPs
};

std::vector<Validation> hold_out_families(const Kind& kind, const Networks& networks) {
  Matrix predicted(kind.ms.size());
  Matrix by_flops(kind.ms.size());
  Indices order;
  for (const auto& [family, members] : networks.families) {
    Indices kept;
    std::ranges::set_difference(networks.used, members, std::back_inserter(kept));
    const Matrix prices = kind.fit(kept);
    for (size_t i = 0; i < kind.ms.size(); ++i) {
      const Numbers line = fit_line(pick(networks.flops, kept), pick(kind.ms[i], kept));
      for (const size_t member : members) {
        predicted[i].push_back(dot(prices[i], kind.amounts[member]));
        by_flops[i].push_back(dot(line, networks.flops[member]));
      }
    }
    order.insert(order.end(), members.begin(), members.end());
  }
  std::vector<Validation> validations;
  const Numbers unused(order.size());
  for (size_t i = 0; i < kind.ms.size(); ++i) {
    const Numbers measured = pick(kind.ms[i], order);
    validations.push_back(validate(predicted[i], measured, unused));
    validations.back().flops_error = validate(by_flops[i], measured, unused).mean_error;
  }
  return validations;
}

Networks choose_networks(const Published& data, const std::vector<std::string>& left_out,
                         KernelRanges& ranges) {
  Networks networks;
  std::set<std::string> known;
  for (size_t index = 0; index < data.networks.size(); ++index) {
    const std::string family = *known.insert(family_of(data.networks[index].name)).first;
    networks.flops.push_back({1, 0});
    if (std::ranges::count(left_out, family) > 0) continue;
    networks.used.push_back(index);
    networks.families[family].push_back(index);
    for (const KernelSpec& spec : restore_kernels(data.networks[index], false)) {
      networks.flops.back()[1] += static_cast<double>(spec.flops);
      KernelModel& range = ranges[spec.type];
      ++range.rows;
      // Kernels other than products have no FLOPs here, and a graph gives them a few a byte.
      range.most_flops = std::max(range.most_flops,
                                  spec.flops > 0 ? static_cast<double>(spec.flops) : spec.bytes());
      range.most_bytes = std::max(range.most_bytes, spec.bytes());
    }
  }
  for (const std::string& family : left_out) {
    if (known.contains(family)) continue;
    throw InputError(fmt::format("the data has no family {}; choose from {}", quote(family),
                                 join({known.begin(), known.end()}, ", ")));
  }
  if (networks.families.size() < least_families) {
    throw InputError(fmt::format("a fit needs networks of at least {} families, and has {}",
                                 least_families, networks.families.size()));
  }
  return networks;
}

}  // namespace

PhoneParameters fit_phones(const Published& data, const std::vector<std::string>& left_out) {
  PhoneParameters parameters{.left_out = left_out};
  const Networks networks = choose_networks(data, left_out, parameters.ranges);
  std::map<std::pair<bool, Precision>, Kind> kinds;
  for (const auto& [name, ms] : data.settings) {
    const PhoneSetting phone = parse_phone_name(name).value();
    Kind& kind = kinds[{phone.is_gpu, phone.precision}];
    kind.ms.push_back(ms);
    kind.entries.push_back(parameters.entries.size());
    parameters.entries.push_back({name});
  }
  for (auto& [key, kind] : kinds) {
    for (const PublishedNetwork& network : data.networks) {
      kind.amounts.push_back(priced_amounts(restore_kernels(network, key.first), key.first));
    }
    const Matrix prices = kind.fit(networks.used);
    const std::vector<Validation> validations = hold_out_families(kind, networks);
    for (size_t i = 0; i < kind.entries.size(); ++i) {
      parameters.entries[kind.entries[i]].prices = prices[i];
      parameters.entries[kind.entries[i]].validation = validations[i];
    }
  }
  return parameters;
}

std::string write_phone_parameters(const PhoneParameters& parameters) {
  std::string text = fmt::format(
      "{} 1\n"
      "# Written by `fit-profiles phones`.\n"
      "# From {}.\n"
      "# range TYPE kernels most_flops most_bytes\n"
      "# profile NAME networks mean_error flops_error low_factor high_factor, then prices in ms\n"
      "prices {}\n",
      phone_format, phone_credit, join(phone_prices().names(), " "));
  for (const std::string& family : parameters.left_out) text += "without " + family + "\n";
  for (const auto& [type, range] : parameters.ranges) {
    text += fmt::format("range {} {} {:.3g} {:.3g}\n", type, range.rows, range.most_flops,
                        range.most_bytes);
  }
  for (const auto& [name, held, prices] : parameters.entries) {
    text += fmt::format("profile {} {} {:.4f} {:.4f} {:.3f} {:.3f}", name, held.count,
                        held.mean_error, held.flops_error, held.factors.low, held.factors.high);
    for (const double price : prices) text += fmt::format(" {:.4g}", price);
    text += "\n";
  }
  return text + "end\n";
}

}  // namespace infermeter
