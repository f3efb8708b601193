#include "predict/phones/prices.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "predict/features.hpp"

namespace infermeter {
namespace {

/// A price is charged for one of cost_terms(), in kernels of some types. `*` is the fallback.
struct Charge {
  std::string price;
  std::string term;
  std::string types;
  double factor = 1;
};

const std::string dense = "Conv Dense Pointwise StemConv ";
const std::string products = dense + "Depthwise GroupedConv ";
const std::string arithmetic = "Add BatchNormalization HardSwish Mul Sigmoid ";
const std::string copies = "Concat Pad Slice ";
const std::string streaming =
    arithmetic + copies + "AveragePool Depthwise GroupedConv MaxPool ReduceMean * ";

// An operator that the data never had is taken to be as slow, by the byte, as the slow ones in it.
const std::vector<Charge> charges = {
    {"kernel", "call", dense + streaming},
    {"flop", "flops", products + "*"},
    {"stem_flop", "flops", "StemConv"},
    {"gathered", "gathered", "Conv StemConv"},
    {"product_read", "read_bytes", dense + "*"},
    {"product_written", "written_bytes", dense + "Sigmoid *"},
    {"weight", "weight_bytes", products},
    {"weight", "weight_bytes_by_line", "*"},  // a recurrent layer reads them at every step
    {"reused_weight", "weight_bytes_reused", dense},
    {"grouped_flop", "flops", "GroupedConv"},
    {"grouped_written", "written_bytes", "GroupedConv"},
    {"depthwise_kernel", "call", "Depthwise"},
    {"depthwise_flop", "flops", "Depthwise"},
    {"irregular_flop", "flops_irregular", "Depthwise"},
    {"streamed", "read_bytes", streaming},
    {"streamed", "written_bytes", streaming},
    {"streamed", "side_inputs", dense + streaming, sizeof(float)},
    {"mean_read", "read_bytes", "ReduceMean"},
    {"pooled", "gathered", "AveragePool MaxPool"},
    {"copied", "written_bytes", copies + "*"},
    {"computed", "written_bytes", arithmetic + "*"},
    {"computed", "written_bytes", "BatchNormalization"},  // it is a product and then a sum
    {"gpu_direct_flop", "flops_without_winograd", "Conv"},
    {"gpu_depth", "depth", dense},
};

struct Kin {
  std::string_view type;
  std::string_view like;
  bool is_in_data;  // under the other's name, or as part of its kernels
};

const std::vector<Kin> kins = {
    {"GlobalAveragePool", "ReduceMean", true},
    {"Clip", "Mul", true},
    {"Div", "Mul", true},
    {"HardSigmoid", "Mul", true},
    {"Relu", "Mul", true},
    {"Resize", "Slice", false},
    {"Split", "Slice", false},
    {"Gather", "Slice", false},
    {"Reshape", "Slice", false},
    {"LeakyRelu", "HardSwish", false},
    {"PRelu", "HardSwish", false},
    {"MatMul", "Dense", false},
    {"ConvTranspose", "Conv", false},
};

}  // namespace

const PricedTerms& priced_terms() {
  static const auto entries = [] {
    PricedTerms made;
    const std::vector<std::string>& names = phone_price_names();
    for (const Charge& charge : charges) {
      const PricedTerm entry{
          static_cast<size_t>(std::ranges::find(names, charge.price) - names.begin()),
          static_cast<size_t>(std::ranges::find(cost_terms(), charge.term, &Quantity::name) -
                              cost_terms().begin()),
          charge.factor};
      for (const std::string& type : split(trim(charge.types), " ")) made[type].push_back(entry);
    }
    return made;
  }();
  return entries;
}

const std::vector<std::string>& phone_price_names() {
  static const auto names = [] {
    std::vector<std::string> made = {"call"};
    for (const Charge& charge : charges) {
      if (made.back() != charge.price) made.push_back(charge.price);
    }
    return made;
  }();
  return names;
}

Fit spread_prices(std::span<const double> prices, const KernelRanges& ranges, Precision precision) {
  // Prices and ranges are for the bytes of float32, and a relabelled kernel has fewer.
  const double shrinkage = precision == Precision::int8 ? 4 : 1;
  const auto model_of = [&](std::string_view type, bool is_in_data) {
    const auto range = ranges.find(type);
    KernelModel model = is_in_data && range != ranges.end() ? range->second : KernelModel{};
    model.most_bytes /= shrinkage;
    model.prices.resize(cost_terms().size());
    for (const auto& [price, term, factor] : priced_terms().find(type)->second) {
      const bool is_by_byte = contains(cost_terms()[term].name, "bytes");
      model.prices[term] += prices[price] * factor * (is_by_byte ? shrinkage : 1);
    }
    return model;
  };
  Fit fit{.fallback = model_of("*", false), .whole = {.call_ms = prices.front()}};
  const auto name = [&](std::string_view type) {
    return KernelSpec{std::string(type), precision}.model_name();
  };
  for (const auto& [type, entries] : priced_terms()) {
    if (type != "*") fit.models[name(type)] = model_of(type, true);
  }
  for (const auto& [type, like, is_in_data] : kins) {
    fit.models[name(type)] = model_of(like, is_in_data);
  }
  return fit;
}

}  // namespace infermeter
