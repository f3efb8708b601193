#include "predict/built_in/price_list.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "predict/features.hpp"

namespace infermeter {

PriceList::PriceList(const std::vector<Charge>& charges, std::vector<Kin> kins)
    : kins_(std::move(kins)) {
  for (const auto& [price, term, types, factor] : charges) {
    add_new(names_, price);
    const auto place = std::ranges::find(cost_terms(), term, &Quantity::name);
    for (const std::string& type : split(trim(types), " "))
      parts_[type].push_back(
          {names_.size() - 1, static_cast<size_t>(place - cost_terms().begin()), factor});
  }
}

const std::vector<PriceList::Part>& PriceList::parts_of(std::string_view type) const {
  const auto kin = std::ranges::find(kins_, type, &Kin::type);
  const auto found = parts_.find(kin == kins_.end() ? type : kin->like);
  return found == parts_.end() ? parts_.at("*") : found->second;
}

std::vector<double> PriceList::amounts(std::span<const KernelSpec> kernels) const {
  std::vector<double> sums(names_.size());
  sums.front() = 1;
  for (const KernelSpec& spec : kernels) {
    for (const auto& [price, term, factor] : parts_of(spec.type))
      sums[price] += factor * cost_terms()[term].of(spec);
  }
  return sums;
}

Fit PriceList::spread(std::span<const double> prices, const KernelRanges& ranges,
                      Precision precision, double shrinkage) const {
  const auto model_of = [&](const std::string& type, const std::string& ranged_as) {
    KernelModel model = entry_or(ranges, type, entry_or(ranges, ranged_as, {}));
    model.most_bytes /= shrinkage;
    model.prices.resize(cost_terms().size());
    for (const auto& [price, term, factor] : parts_of(type)) {
      const bool is_by_byte = contains(cost_terms()[term].name, "bytes");
      model.prices[term] += prices[price] * factor * (is_by_byte ? shrinkage : 1);
    }
    return model;
  };
  Fit fit{.fallback = model_of("*", ""), .whole = {.call_ms = prices.front()}};
  const auto name = [&](const std::string& type) {
    return KernelSpec{type, precision}.model_name();
  };
  for (const auto& [type, parts] : parts_) {
    if (type != "*") fit.models[name(type)] = model_of(type, "");
  }
  for (const auto& [type, like, is_in_data] : kins_)
    fit.models[name(type)] = model_of(type, is_in_data ? like : "");
  return fit;
}

}  // namespace infermeter
