#pragma once

// A few dozen whole-model times cannot settle a price for each term of each type of kernel, so
// types that do the same kind of work share one.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/precision.hpp"
#include "predict/device_profile.hpp"
#include "predict/kernel_spec.hpp"

namespace infermeter {

/// The number and the largest of the kernels of each type, as models without prices.
using KernelRanges = std::map<std::string, KernelModel, std::less<>>;

/// The kinds of work that a runtime's time is made of.
class PriceList {
 public:
  /// A price is charged for one of cost_terms(), in kernels of some types. `*` is the fallback.
  struct Charge {
    std::string price;
    std::string term;
    std::string types;  ///< between spaces
    double factor = 1;
  };
  /// A type that is priced as another.
  struct Kin {
    std::string type;
    std::string like;
    bool is_in_data;  ///< under the other's name, or as part of its kernels
  };

  /// The charges of one price must be neighbours.
  PriceList(const std::vector<Charge>& charges, std::vector<Kin> kins);

  /// The first is the price of a call.
  const std::vector<std::string>& names() const { return names_; }
  /// How much one call of these kernels does of what each price is for.
  std::vector<double> amounts(std::span<const KernelSpec> kernels) const;

  /// Spreads the prices over a model for each type. Types that the ranges lack are extrapolated
  /// from one that is like them, or left to the fallback. The kernels that are to be priced have
  /// `shrinkage` times fewer bytes than those that the prices and the ranges are for.
  Fit spread(std::span<const double> prices, const KernelRanges& ranges, Precision precision,
             double shrinkage = 1) const;

 private:
  struct Part {
    size_t price;  // in names()
    size_t term;   // in cost_terms()
    double factor;
  };
  const std::vector<Part>& parts_of(std::string_view type) const;

  std::vector<std::string> names_ = {"call"};
  std::map<std::string, std::vector<Part>, std::less<>> parts_;  // by the type of kernel
  std::vector<Kin> kins_;
};

/// For TFLite, on a phone's CPU or GPU.
const PriceList& phone_prices();
/// For ncnn and Paddle Lite, which both take Winograd's method for 3x3 convolutions.
const PriceList& board_prices();

}  // namespace infermeter
