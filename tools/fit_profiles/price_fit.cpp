// All unknowns are logarithms of factors on prices, so none can reach zero, and all priors are
// Gaussian. Each round makes the model linear around the prices so far, and solves that exactly.

#include "price_fit.hpp"

#include <Eigen/Dense>
#include <cmath>
#include <map>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "predict/built_in/price_list.hpp"

namespace infermeter {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int rounds = 14;
// Whole steps overshoot, and never settle.
constexpr double damping = 0.6;
// A time that is further off than this counts by its distance, and not by the square.
constexpr double outlier_in_noises = 2;
// Standard deviations. A device's prices differ from the mix one by one, and in three groups.
constexpr double mix_spread = 0.4;
constexpr double price_spread = 0.3;
constexpr double memory_spread = 0.5;
constexpr double call_spread = 0.8;
constexpr double speed_spread = 30;

bool is_for_calls(const std::string& price) {
  return price == "call" || price == "kernel" || price == "group";
}

bool is_for_memory(const std::string& price) {
  return !is_for_calls(price) && !contains(price, "flop") && price != "exponential";
}

// The inverse of the covariance of a device's prices around the mix.
MatrixXd closeness_to_mix() {
  const std::vector<std::string>& names = board_prices().names();
  const auto size = std::ssize(names);
  MatrixXd covariance = MatrixXd::Constant(size, size, std::pow(speed_spread, 2));
  covariance.diagonal().array() += std::pow(price_spread, 2);
  for (const auto& [is_in, spread] :
       {std::pair{&is_for_memory, memory_spread}, {&is_for_calls, call_spread}}) {
    VectorXd group(size);
    std::ranges::transform(names, group.begin(), is_in);
    covariance += spread * spread * group * group.transpose();
  }
  return covariance.inverse();
}

VectorXd vector_of(const std::vector<double>& values) {
  return VectorXd::Map(values.data(), std::ssize(values));
}

std::vector<double> list_of(const VectorXd& values) { return {values.begin(), values.end()}; }

struct Device {
  const PricedTimes* times;
  VectorXd logarithms;
  // The normal equations of its times.
  MatrixXd left{};
  VectorXd right{};

  VectorXd prices() const { return vector_of(times->start).array() * logarithms.array().exp(); }

  void make_linear() {
    left.setZero(logarithms.size(), logarithms.size());
    right.setZero(logarithms.size());
    const VectorXd now = prices();
    for (size_t row = 0; row < times->ms.size(); ++row) {
      const VectorXd parts = vector_of(times->amounts[row]).cwiseProduct(now);
      const VectorXd shares = parts / parts.sum();
      const double miss = std::log(times->ms[row] / parts.sum());
      const double limit = outlier_in_noises * times->noise;
      const double weight = limit / std::max(std::abs(miss), limit) / std::pow(times->noise, 2);
      left.noalias() += weight * shares * shares.transpose();
      right += weight * (miss + shares.dot(logarithms)) * shares;
    }
  }
};

Device at_its_speed(const PricedTimes& times, const VectorXd& logarithms) {
  Device device{&times, logarithms};
  const std::vector<double> prices = list_of(device.prices());
  std::vector<double> ratios(times.ms.size());
  for (size_t row = 0; row < ratios.size(); ++row)
    ratios[row] = times.ms[row] / dot(times.amounts[row], prices);
  device.logarithms.array() += std::log(median(ratios));
  return device;
}

}  // namespace

std::vector<double> usual_prices() {
  // In the time of one FLOP.
  static const std::map<std::string, double> costs = {
      {"call", 1e5},           {"kernel", 1e5},
      {"group", 1e5},          {"flop", 1},
      {"winograd_flop", 1},    {"depthwise_flop", 1.5},
      {"unaligned_flop", 0.3}, {"winograd_moved", 3},
      {"gathered", 3},         {"product_moved", 2},
      {"reused_weight", 2},    {"streamed_weight", 3},
      {"depthwise_moved", 2},  {"streamed", 2},
      {"copied", 2},           {"turned", 3},
      {"exponential", 8},      {"spilt", 2}};
  return map_list(board_prices().names(), [](const std::string& name) { return costs.at(name); });
}

PooledPrices fit_pooled(const std::vector<PricedTimes>& devices, const std::vector<double>& mix) {
  static const MatrixXd closeness = closeness_to_mix();
  VectorXd guess = VectorXd::Zero(closeness.rows());
  if (!mix.empty()) guess = vector_of(mix).array().log();
  auto fits =
      map_list(devices, [&](const PricedTimes& times) { return at_its_speed(times, guess); });
  // All were timed on the same networks, whose quirks they share, so they count as one witness.
  const double weight = 1 / static_cast<double>(devices.size());
  VectorXd common = guess;
  for (int round = 0; round < rounds; ++round) {
    MatrixXd left = MatrixXd::Identity(guess.size(), guess.size()) / std::pow(mix_spread, 2);
    VectorXd right = left * guess;
    // Each device's own prices are eliminated, which leaves what its times say of the mix.
    std::vector<MatrixXd> spreads;
    for (Device& fit : fits) {
      fit.make_linear();
      const MatrixXd& spread = spreads.emplace_back((fit.left + closeness).inverse());
      left += weight * (closeness - closeness * spread * closeness);
      right += weight * closeness * spread * fit.right;
    }
    common = left.inverse() * right;
    for (size_t i = 0; i < fits.size(); ++i)
      fits[i].logarithms +=
          damping * (spreads[i] * (fits[i].right + closeness * common) - fits[i].logarithms);
  }
  return {list_of(common.array().exp()),
          map_list(fits, [](const Device& fit) { return list_of(fit.prices()); })};
}

}  // namespace infermeter
