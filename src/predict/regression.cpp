#include "predict/regression.hpp"

#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "result/statistics.hpp"

namespace infermeter {
namespace {

// Keeps columns that say the same thing from making the system singular.
constexpr double ridge = 1e-7;

// Lawson and Hanson's active set method, on the normal equations of columns of unit length.
Eigen::VectorXd solve_non_negative(const Eigen::MatrixXd& gram, const Eigen::VectorXd& moments) {
  const Eigen::Index size = moments.size();
  const auto count = static_cast<size_t>(size);
  const double tolerance = 1e-9 * std::sqrt(dot({moments.data(), count}, {moments.data(), count}));
  Eigen::VectorXd solution = Eigen::VectorXd::Zero(size);
  std::vector<Eigen::Index> active;
  for (Eigen::Index round = 0; round < 3 * size; ++round) {
    Eigen::VectorXd slope = moments - gram * solution;
    for (const Eigen::Index column : active) slope[column] = 0;
    Eigen::Index steepest = 0;
    if (!(slope.maxCoeff(&steepest) > tolerance)) break;
    active.push_back(steepest);
    while (!active.empty()) {
      const Eigen::MatrixXd part = gram(active, active);
      const Eigen::VectorXd goal = part.ldlt().solve(Eigen::VectorXd(moments(active)));
      double step = 1;
      for (Eigen::Index i = 0; i < goal.size(); ++i) {
        const double now = solution[active[i]];
        if (goal[i] < 0) step = std::min(step, now / (now - goal[i]));
      }
      for (Eigen::Index i = 0; i < goal.size(); ++i) {
        solution[active[i]] += step * (goal[i] - solution[active[i]]);
      }
      if (step == 1) break;
      std::erase_if(active, [&](Eigen::Index column) {
        if (solution[column] > tolerance) return false;
        solution[column] = 0;
        return true;
      });
    }
  }
  return solution;
}

}  // namespace

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.begin() + std::min(std::ssize(a), std::ssize(b)),
                            b.begin(), 0.0);
}

std::vector<double> fit_non_negative(const Matrix& rows, std::span<const double> targets,
                                     std::span<const double> weights) {
  if (rows.empty() || rows.front().empty()) return {};
  const auto size = std::ssize(rows.front());
  Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(size, size);
  Eigen::VectorXd moments = Eigen::VectorXd::Zero(size);
  for (size_t row = 0; row < rows.size(); ++row) {
    const Eigen::Map<const Eigen::VectorXd> values(rows[row].data(), size);
    for (Eigen::Index i = 0; i < size; ++i) {
      if (values[i] != 0) gram.col(i) += weights[row] * values[i] * values;
    }
    moments += weights[row] * targets[row] * values;
  }
  const Eigen::VectorXd scales = gram.diagonal().unaryExpr(
      [](double square) { return square > 0 ? 1 / std::sqrt(square) : 0.0; });
  gram = scales.asDiagonal() * gram * scales.asDiagonal();
  gram.diagonal().array() += ridge;
  const Eigen::VectorXd solution =
      solve_non_negative(gram, scales.cwiseProduct(moments)).cwiseProduct(scales);
  return {solution.begin(), solution.end()};
}

std::vector<double> fit_relative(const Matrix& rows, std::span<const double> targets,
                                 std::span<const double> weights, double resolution) {
  constexpr int rounds = 6;
  constexpr double least_spread = 0.02;
  std::vector<double> coefficients;
  if (rows.empty()) return coefficients;
  // A target of nearly nothing must not decide the first round.
  const double floor = std::max(resolution, 0.05 * median({targets.begin(), targets.end()}));
  std::vector<double> scaled(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    scaled[row] = weights[row] / std::pow(targets[row] + floor, 2);
  }
  std::vector<double> fitted(rows.size());
  std::vector<double> errors(rows.size());
  for (int round = 0; round < rounds; ++round) {
    coefficients = fit_non_negative(rows, targets, scaled);
    for (size_t row = 0; row < rows.size(); ++row) {
      fitted[row] = dot(rows[row], coefficients) + resolution;
      errors[row] = std::abs(targets[row] + resolution - fitted[row]) / fitted[row];
    }
    const double limit = 3 * std::max(median(errors), least_spread);
    for (size_t row = 0; row < rows.size(); ++row) {
      scaled[row] = weights[row] * limit / std::max(errors[row], limit) / std::pow(fitted[row], 2);
    }
  }
  return coefficients;
}

double round_to_digits(double value, int digits) {
  return parse_double(fmt::format("{:.{}g}", value, digits)).value_or(value);
}

}  // namespace infermeter
