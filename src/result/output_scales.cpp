#include "result/output_scales.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace infermeter {
namespace {

// Probabilities, audio and unit vectors have one scale, however small some of their values are.
constexpr double unit = 1;
// A half must be 16 times smaller than the whole to count as a part, and a tenth 80 times. Among
// normal values it is 3 and 14 times smaller.
constexpr double least_ratio = 8;
// The odds against a few values being that small by chance.
constexpr double least_odds = 1e4;
// Beside values above 1, float32 leaves nothing but rounding in a smaller part.
constexpr double least_part = 1e-6;
// Longer axes hold places or tokens, whose masks the octaves find.
constexpr int64_t most_places = 4096;
// Masked values lie anywhere, but this many empty octaves above the rest.
constexpr int least_gap = 6;
constexpr int octaves = 130;
// Runtimes and 16-bit types write an infinite mask as their largest number.
constexpr double as_good_as_infinite = 6e4;

// Visits the elements at each place of an axis, a run at a time.
template <class Visit>
void for_each_place(const Shape& shape, size_t axis, const Visit& visit) {
  const int64_t run = element_count(std::span(shape).subspan(axis + 1));
  const int64_t size = element_count(shape);
  for (int64_t first = 0, place = 0; first < size; first += run) {
    for (int64_t i = first; i < first + run; ++i) visit(place, i);
    if (++place == shape[axis]) place = 0;
  }
}

// The part is the smallest `chosen` of the whole's `places`.
bool stands_apart(const Moments& part, const Moments& whole, double chosen, double places,
                  double calls) {
  // Calls on like inputs are not independent, so they count as two at most.
  const double values = part.count / calls * std::min(calls, 2.0);
  // Chance has a try at every set of that many places.
  const double log_sets =
      std::lgamma(places + 1) - std::lgamma(chosen + 1) - std::lgamma(places - chosen + 1);
  return whole.rms() >= part.rms() * std::max(least_ratio * whole.count / part.count,
                                              std::exp((std::log(least_odds) + log_sets) / values));
}

// A handful of values can all be near zero by chance, so the other calls lend them their scale.
double relative_error(const Moments& own, double usual_rms, double floor) {
  // So do they to values that are all zero.
  const double lent = own.squares > 0 ? usual_rms * std::exp2(-own.count / 2) : usual_rms;
  const double scale = std::max({own.rms(), lent, floor});
  return own.error_squares > 0 ? own.rms_error() / scale : 0;
}

// The worst error of the values that lie below a wide gap in magnitude.
double error_below_gaps(const std::array<Moments, octaves>& by_octave, double floor) {
  constexpr double least_values = 2;
  Moments all;
  for (const Moments& octave : by_octave) all += octave;
  double worst = 0;
  Moments below;
  for (int octave = 0, empty = 0; octave < octaves; ++octave) {
    if (by_octave.at(octave).count == 0) {
      ++empty;
      continue;
    }
    if (empty >= least_gap && below.squares > 0 &&
        below.count >= std::max(least_values, all.count / 100))
      worst = std::max(worst, relative_error(below, 0, std::max(floor, least_part)));
    below += by_octave.at(octave);
    empty = 0;
  }
  return worst;
}

size_t octave_of(double value) {
  return std::abs(value) < 2 * unit ? 0 : std::min(std::ilogb(value), octaves - 1);
}

}  // namespace

void Moments::add(double want, double error) {
  count += 1;
  squares += want * want;
  peak = std::max(peak, std::abs(want));
  error_squares += error * error;
}

Moments& Moments::operator+=(const Moments& other) {
  count += other.count;
  squares += other.squares;
  peak = std::max(peak, other.peak);
  error_squares += other.error_squares;
  return *this;
}

double Moments::rms() const { return std::sqrt(squares / std::max(count, 1.0)); }
double Moments::rms_error() const { return std::sqrt(error_squares / std::max(count, 1.0)); }

TensorScales::TensorScales(std::span<const Tensor> calls) : has_many_calls_(calls.size() > 1) {
  for (const Tensor& tensor : calls) {
    const int64_t count = is_numeric(tensor.type) ? tensor.size() : 0;
    for (int64_t i = 0; i < count; ++i) {
      const double value = value_at(tensor, i);
      if (std::isfinite(value)) whole_.add(value);
      has_negatives_ = has_negatives_ || value < 0;
    }
  }
  if (whole_.peak <= unit) return;
  const Shape& shape = calls.front().shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto has_axis = [&](const Tensor& tensor) {
      return tensor.shape.size() == shape.size() && tensor.shape[axis] == shape[axis];
    };
    if (shape[axis] > 1 && shape[axis] <= most_places && std::ranges::all_of(calls, has_axis))
      find_parts(calls, axis);
  }
}

void TensorScales::find_parts(std::span<const Tensor> calls, size_t axis) {
  // Zeros are left out, so that a channel that seldom fires does not pass for a small one.
  std::vector<Moments> by_place(calls.front().shape[axis]);
  for (const Tensor& tensor : calls) {
    for_each_place(tensor.shape, axis, [&](int64_t place, int64_t i) {
      const double value = value_at(tensor, i);
      if (value != 0 && std::isfinite(value)) by_place[place].add(value);
    });
  }
  std::vector<size_t> places(by_place.size());
  std::iota(places.begin(), places.end(), 0);
  std::erase_if(places, [&](size_t place) { return by_place[place].count == 0; });
  std::ranges::sort(places, {}, [&](size_t place) { return by_place[place].rms(); });
  std::vector<Moments> smallest(places.size() + 1);
  for (size_t n = 0; n < places.size(); ++n) (smallest[n + 1] = smallest[n]) += by_place[places[n]];

  // Each part is the most places that stand apart from the part before it.
  for (size_t whole = places.size(), n = whole; n > 0 && smallest[whole].peak > unit; --n) {
    if (!stands_apart(smallest[n], smallest[whole], static_cast<double>(n),
                      static_cast<double>(whole), static_cast<double>(calls.size())))
      continue;
    whole = n;
    parts_.push_back(
        {axis, {places.begin(), places.begin() + static_cast<ptrdiff_t>(n)}, smallest[n].rms()});
  }
}

TensorScales::Error TensorScales::error(const Tensor& got, const Tensor& want, double floor) const {
  constexpr double endless = std::numeric_limits<double>::infinity();
  Error found;
  std::array<Moments, octaves> by_octave{};
  for (int64_t i = 0, count = want.size(); i < count; ++i) {
    const double a = value_at(got, i);
    const double b = value_at(want, i);
    if (std::isnan(b) || (std::isinf(b) && (b > 0 ? a : -a) >= as_good_as_infinite)) continue;
    if (!std::isfinite(a) || !std::isfinite(b)) return {endless, endless, true};
    by_octave.at(octave_of(b)).add(b, a - b);
    found.max_abs = std::max(found.max_abs, std::abs(a - b));
  }
  Moments whole;
  for (const Moments& octave : by_octave) whole += octave;
  found.relative = std::max(relative_error(whole, has_many_calls_ ? rms() : 0, floor),
                            error_below_gaps(by_octave, floor));

  std::vector<Moments> by_place;
  for (size_t index = 0; index < parts_.size(); ++index) {
    const Part& part = parts_[index];
    if (part.axis >= want.shape.size()) break;
    if (index == 0 || parts_[index - 1].axis != part.axis) {
      by_place.assign(most_places, {});
      for_each_place(want.shape, part.axis, [&](int64_t place, int64_t i) {
        const double b = value_at(want, i);
        if (std::isfinite(b) && place < most_places) by_place[place].add(b, value_at(got, i) - b);
      });
    }
    Moments own;
    for (const size_t place : part.places) own += by_place.at(place);
    found.relative =
        std::max(found.relative, relative_error(own, part.rms, std::max(floor, least_part)));
  }
  if (std::isnan(found.relative)) found.relative = endless;
  return found;
}

}  // namespace infermeter
