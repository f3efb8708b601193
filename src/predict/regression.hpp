#pragma once

#include <span>
#include <vector>

namespace infermeter {

/// Rows of equal length.
using Matrix = std::vector<std::vector<double>>;

/// The coefficients, none negative, with the least weighted sum of squared errors.
std::vector<double> fit_non_negative(const Matrix& rows, std::span<const double> targets,
                                     std::span<const double> weights);

/// The same for errors as a share of the prediction, with outliers weighed down. Targets near or
/// below `resolution` count by their absolute error. The rows must hold no negative number.
std::vector<double> fit_relative(const Matrix& rows, std::span<const double> targets,
                                 std::span<const double> weights, double resolution);

double dot(std::span<const double> a, std::span<const double> b);

/// To that many significant digits, which keeps a profile's file small.
double round_to_digits(double value, int digits);

}  // namespace infermeter
