#include "result/output_error.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// A score that is near zero beside larger outputs has no digits that matter.
constexpr double least_scale = 0.001;
// An output that is rounding alone, such as a difference of equals, can be any share off.
constexpr double least_wrong = 1e-5;
// Outputs that differ by less between unlike inputs are constant but for rounding.
constexpr double least_spread = 1e-5;
constexpr int64_t least_of_a_map = 64;

template <class Test>
bool holds(const Tensor& tensor, const Test& test) {
  const int64_t count = is_floating(tensor.type) ? tensor.size() : 0;
  for (int64_t i = 0; i < count; ++i) {
    if (test(value_at(tensor, i))) return true;
  }
  return false;
}

template <class Test>
std::optional<std::string> first_holding(const TensorMap& tensors, const Test& test) {
  for (const auto& [name, tensor] : tensors) {
    if (holds(tensor, test)) return name;
  }
  return std::nullopt;
}

bool is_nan_value(double value) { return std::isnan(value); }
bool is_finite_value(double value) { return std::isfinite(value); }

// The distance between two labels means nothing. Narrower integers are pixels or sound.
bool holds_labels(const Tensor& tensor) {
  return !is_floating(tensor.type) && (!is_integer(tensor.type) || traits(tensor.type).bits > 16);
}

struct Differing {
  double count = 0;
  double of = 0;  // how many could have
  double max_abs = 0;
};

Differing count_differing(const Tensor& got, const Tensor& want) {
  Differing found{.of = static_cast<double>(want.size())};
  const bool are_numbers = is_numeric(got.type) && is_numeric(want.type);
  const bool are_texts = got.type == ElementType::string && want.type == got.type;
  if (!are_numbers && !are_texts)
    return identical(got, want) ? found : Differing{found.of, found.of, 1};
  for (int64_t i = 0, count = want.size(); i < count; ++i) {
    // Most of a mask is background, which would hide the loss of all the rest.
    if (are_numbers && count >= least_of_a_map && int_at(got, i) == 0 && int_at(want, i) == 0)
      found.of -= 1;
    if (are_texts ? got.strings[i] == want.strings[i] : int_at(got, i) == int_at(want, i)) continue;
    found.count += 1;
    found.max_abs =
        std::max(found.max_abs, are_texts ? 1 : std::abs(value_at(got, i) - value_at(want, i)));
  }
  return found;
}

double share_of(double some, double all) { return some / std::max(all, 1.0); }

// Values of both signs are no scores. Where every output is tiny, that is the model's scale, and a
// floor would hide any error.
double floor_for(const TensorScales& own, const OutputScales& all) {
  if (own.has_negatives()) return 0;
  double largest = 0;
  for (const auto& output : all) largest = std::max(largest, output.second.rms());
  return largest > 0 ? std::min(largest, least_scale) : least_scale;
}

std::map<std::string, std::vector<Tensor>> by_output(std::span<const TensorMap> calls) {
  std::map<std::string, std::vector<Tensor>> tensors;
  for (const TensorMap& call : calls) {
    for (const auto& [name, tensor] : call) tensors[name].push_back(tensor);
  }
  return tensors;
}

// Whether the one tensor that there is to go by holds more than a default. Where the user chose the
// inputs, any value will do but zero.
bool has_content(const Tensor& tensor, bool is_given) {
  if (!is_numeric(tensor.type)) return true;
  const double first = value_at(tensor, 0);
  for (int64_t i = 1, count = tensor.size(); i < count; ++i) {
    if (value_at(tensor, i) != first) return true;
  }
  return first != 0 && (is_given || tensor.size() == 1);
}

std::vector<Tensor> samples_of(const Tensor& tensor, int64_t batch) {
  const auto axis = std::ranges::find(tensor.shape, batch);
  if (batch <= 1 || axis == tensor.shape.end() || traits(tensor.type).kind == ElementKind::other)
    return {tensor};
  std::vector<Tensor> samples;
  samples.reserve(batch);
  for (int64_t index = 0; index < batch; ++index)
    samples.push_back(take(tensor, static_cast<size_t>(axis - tensor.shape.begin()), {&index, 1}));
  return samples;
}

bool are_unlike(const Tensor& a, const Tensor& b, double floor) {
  if (a.shape != b.shape || holds_labels(a)) return !identical(a, b);
  return TensorScales({&b, 1}).error(a, b, floor).relative > least_spread;
}

}  // namespace

OutputError tensor_error(const Tensor& got, const Tensor& want) {
  if (got.shape != want.shape) return {infinity, infinity};
  if (identical(got, want)) return {};
  if (holds_labels(want) || !is_numeric(got.type)) {
    const Differing differing = count_differing(got, want);
    return {share_of(differing.count, differing.of), differing.max_abs};
  }
  const TensorScales scales({&want, 1});
  const auto error = scales.error(got, want, least_scale);
  return {error.relative, error.max_abs};
}

double worst_sample_error(const Tensor& got, const Tensor& want, const TensorScales& scales,
                          int64_t batch) {
  if (holds_labels(want) || !is_numeric(got.type) || identical(got, want))
    return tensor_error(got, want).rel_l2;
  const std::vector<Tensor> ours = samples_of(got, batch);
  const std::vector<Tensor> theirs = samples_of(want, batch);

  const double floor = scales.rms() > 0 ? 0 : least_scale;
  double worst = 0;
  for (size_t index = 0; index < ours.size(); ++index)
    worst = std::max(worst, scales.error(ours[index], theirs.at(index), floor).relative);
  return worst;
}

std::vector<TensorMap> split_samples(const TensorMap& outputs, int64_t batch) {
  std::vector<TensorMap> samples(1);
  for (const auto& [name, tensor] : outputs) {
    std::vector<Tensor> parts = samples_of(tensor, batch);
    samples.resize(std::max(samples.size(), parts.size()));
    for (size_t index = 0; index < parts.size(); ++index)
      samples[index][name] = std::move(parts[index]);
  }
  return samples;
}

OutputCheck check_outputs(const TensorMap& got, const TensorMap& want) {
  OutputCheck check;
  for (const auto& [name, expected] : want) {
    const auto found = got.find(name);
    const OutputError error = found == got.end() ? OutputError{infinity, infinity}
                                                 : tensor_error(found->second, expected);
    if (error.rel_l2 > check.error.rel_l2) check.worst_output = name;
    check.error = {std::max(check.error.rel_l2, error.rel_l2),
                   std::max(check.error.max_abs, error.max_abs)};
  }
  return check;
}

OutputScales scales_of(std::span<const TensorMap> calls, int64_t batch) {
  OutputScales scales;
  for (const auto& [name, tensors] : by_output(calls)) {
    std::vector<Tensor> samples;
    for (const Tensor& tensor : tensors) append(samples, samples_of(tensor, batch));
    scales.emplace(name, TensorScales(samples));
  }
  return scales;
}

double ErrorTally::add(const TensorMap& got, const TensorMap& want, const OutputScales& scales,
                       int64_t batch) {
  // An output of another shape has no samples to line up.
  TensorMap alike = got;
  std::erase_if(alike, [&](const auto& output) {
    return !want.contains(output.first) || want.at(output.first).shape != output.second.shape;
  });
  const std::vector<TensorMap> theirs = split_samples(want, batch);
  std::vector<TensorMap> ours = split_samples(alike, batch);
  ours.resize(theirs.size());
  double worst = 0;
  for (size_t index = 0; index < theirs.size(); ++index)
    worst = std::max(worst, add_sample(ours[index], theirs[index], scales));
  return worst;
}

double ErrorTally::add_sample(const TensorMap& got, const TensorMap& want,
                              const OutputScales& scales) {
  constexpr double most_typical = 100;
  double of_values = 0;
  double of_labels = 0;
  for (const auto& [name, expected] : want) {
    const auto found = got.find(name);
    TensorScales::Error error;
    if (found == got.end()) {
      error = {infinity, infinity};
      check_.misshapen = name;
    } else if (holds_labels(expected) || !is_numeric(found->second.type)) {
      const Differing differing = count_differing(found->second, expected);
      const double all = differing.of;
      flips_[name] = {flips_[name].differing + differing.count, flips_[name].all + all};
      of_labels = std::max(of_labels, share_of(differing.count, all));
      error.max_abs = differing.max_abs;
    } else if (!identical(found->second, expected)) {
      // A sequence can have more items than it had in any of the calls that gave the scales.
      static const TensorScales unknown({});
      const TensorScales& own = scales.contains(name) ? scales.at(name) : unknown;
      error = own.error(found->second, expected, floor_for(own, scales));
    }
    if (error.is_lost) check_.non_finite = name;
    if (error.relative > check_.error.rel_l2) check_.worst_output = name;
    check_.error = {std::max(check_.error.rel_l2, error.relative),
                    std::max(check_.error.max_abs, error.max_abs)};
    // Any rounding can change the length of a list of finds.
    const bool is_resized = found == got.end();
    if (!is_resized && error.max_abs > least_wrong)
      check_.worst_in_shape = std::max(check_.worst_in_shape, {error.relative, name});
    of_values = std::max(of_values, is_resized ? 0.5 : std::min(error.relative, most_typical));
    of_labels = std::max(of_labels, error.relative);
  }
  squares_ += of_values * of_values;
  calls_ += 1;
  return of_labels;
}

OutputCheck ErrorTally::result() const {
  // So that one flip among a few labels is not taken for a model that gets them all wrong.
  constexpr double assumed_right = 2;
  OutputCheck check = check_;
  check.typical = std::sqrt(share_of(squares_, calls_));
  for (const auto& [name, flips] : flips_) {
    check.worst_in_shape =
        std::max(check.worst_in_shape, {share_of(flips.differing, flips.all), name});
    check.typical = std::max(check.typical, flips.differing / (flips.all + assumed_right));
    if (share_of(flips.differing, flips.all) <= check.error.rel_l2) continue;
    check.error.rel_l2 = share_of(flips.differing, flips.all);
    check.worst_output = name;
  }
  return check;
}

std::set<std::string> telling_outputs(std::span<const TensorMap> calls, bool is_given) {
  const auto is_sound = [&](const Tensor& tensor) {
    return tensor.size() > 0 && (!is_floating(tensor.type) || holds(tensor, is_finite_value)) &&
           (is_given || !holds(tensor, is_nan_value));
  };
  const OutputScales scales = scales_of(calls.first(std::min<size_t>(calls.size(), 2)));
  std::set<std::string> names;
  for (auto& [name, tensors] : by_output(calls)) {
    std::erase_if(tensors, [&](const Tensor& tensor) { return !is_sound(tensor); });
    const double floor = scales.contains(name) ? floor_for(scales.at(name), scales) : least_scale;
    const auto differs = [&](const Tensor& other) {
      return are_unlike(other, tensors.front(), floor);
    };
    if (tensors.size() == 1 ? has_content(tensors.front(), is_given)
                            : std::ranges::any_of(tensors, differs))
      names.insert(name);
  }
  return names;
}

bool leaves_idle(const TensorMap& call, const std::set<std::string>& telling) {
  return telling.empty() || std::ranges::any_of(call, [&](const auto& output) {
           return !telling.contains(output.first) &&
                  (output.second.size() == 0 || holds(output.second, is_nan_value));
         });
}

std::string describe_idle(std::span<const TensorMap> calls) {
  bool are_empty = true;
  for (const TensorMap& call : calls) {
    if (const auto name = find_non_finite(call))
      return "output " + quote(*name) + " was not finite";
    for (const auto& output : call) are_empty = are_empty && output.second.size() == 0;
  }
  return are_empty ? "every output was empty" : "every output was constant or empty";
}

std::optional<std::string> find_non_finite(const TensorMap& tensors) {
  return first_holding(tensors, [](double value) { return !std::isfinite(value); });
}

std::optional<std::string> find_nan(const TensorMap& tensors) {
  return first_holding(tensors, is_nan_value);
}

}  // namespace infermeter
