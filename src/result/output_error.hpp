#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/tensor.hpp"
#include "result/output_scales.hpp"
#include "result/record.hpp"

namespace infermeter {

/// `rel_l2` is rms(got - want) / max(rms(want), 0.001), for the whole or for its worst part. It is
/// infinite when the shapes differ, or where `got` has lost a finite value. For labels, indices and
/// text it is the share that differs.
OutputError tensor_error(const Tensor& got, const Tensor& want);

struct OutputCheck {
  OutputError error;  ///< the worst over the outputs
  std::string worst_output;
  double typical = 0;  ///< the root mean square over the samples, which is always finite
  std::optional<std::string> non_finite{};  ///< an output that is so where the reference is not
  std::optional<std::string> misshapen{};   ///< one that is missing, or has another shape
  /// The worst error, with its output, but for those and for differences too small to be more than
  /// rounding.
  std::pair<double, std::string> worst_in_shape{};
};

/// The same for the worst sample of a batch, with no floor, at the `scales` of calls like this one.
double worst_sample_error(const Tensor& got, const Tensor& want, const TensorScales& scales,
                          int64_t batch);

/// An output that `got` lacks has an infinite error.
OutputCheck check_outputs(const TensorMap& got, const TensorMap& want);

/// The outputs of a call on a batch, for each of its samples. One that has no axis of that size
/// goes whole to the first.
std::vector<TensorMap> split_samples(const TensorMap& outputs, int64_t batch);

/// How large each output is, over the reference's calls on inputs of one kind.
using OutputScales = std::map<std::string, TensorScales>;
OutputScales scales_of(std::span<const TensorMap> calls, int64_t batch = 1);

/// The error of a model over many calls: that of the worst sample, but for labels and indices, of
/// which rounding flips a few. Those count by the share of all that differ.
class ErrorTally {
 public:
  /// Returns this call's own error. `scales` are those of calls like this one.
  double add(const TensorMap& got, const TensorMap& want, const OutputScales& scales,
             int64_t batch = 1);
  OutputCheck result() const;

 private:
  struct Flips {
    double differing = 0;
    double all = 0;
  };

  double add_sample(const TensorMap& got, const TensorMap& want, const OutputScales& scales);

  OutputCheck check_;
  std::map<std::string, Flips> flips_;
  double squares_ = 0;
  double calls_ = 0;
};

/// The outputs on which a wrong model would show, given the reference's calls on distinct inputs.
/// One that is always empty, never finite or never changes shows nothing. Nor does a tensor that
/// holds a NaN, unless the inputs are the user's own, so that the model means it.
std::set<std::string> telling_outputs(std::span<const TensorMap> calls, bool is_given = false);
/// Whether other inputs are worth a search: nothing tells, or an output that does not is empty or
/// holds a NaN in this call. One that is constant beside telling ones seldom changes.
bool leaves_idle(const TensorMap& call, const std::set<std::string>& telling);
/// For calls with no telling output: `every output was empty`, and the like.
std::string describe_idle(std::span<const TensorMap> calls);

/// The first tensor that holds a NaN or an infinity, if any does.
std::optional<std::string> find_non_finite(const TensorMap& tensors);
/// The first tensor that holds a NaN, if any does.
std::optional<std::string> find_nan(const TensorMap& tensors);

}  // namespace infermeter
