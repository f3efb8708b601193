#pragma once

// One ratio over a whole output hides the ruin of its small parts, such as the scores beside a
// detector's boxes, or the logits beside a banned one. So those parts are found and judged apart.

#include <span>
#include <vector>

#include "base/tensor.hpp"

namespace infermeter {

/// Sums over some elements of an output.
struct Moments {
  double count = 0;
  double squares = 0;
  double peak = 0;
  double error_squares = 0;

  void add(double want, double error = 0);
  Moments& operator+=(const Moments& other);
  double rms() const;
  double rms_error() const;
};

/// How large one output is, as a whole and in its parts, over calls of one kind.
class TensorScales {
 public:
  /// From the reference's values.
  explicit TensorScales(std::span<const Tensor> calls);

  double rms() const { return whole_.rms(); }
  bool has_negatives() const { return has_negatives_; }

  struct Error {
    double relative = 0;
    double max_abs = 0;
    bool is_lost = false;  ///< whether a value is not finite where it should be, or the reverse
  };
  /// The worst over the whole and each part. The tensors are numeric and have one shape. No
  /// divisor is below `floor`. A NaN in `want` is no evidence, and is passed over.
  Error error(const Tensor& got, const Tensor& want, double floor) const;

 private:
  // Some places along an axis, whose values are far smaller than the rest.
  struct Part {
    size_t axis;
    std::vector<size_t> places;
    double rms;
  };

  void find_parts(std::span<const Tensor> calls, size_t axis);

  Moments whole_;
  bool has_negatives_ = false;
  bool has_many_calls_ = false;
  std::vector<Part> parts_;
};

}  // namespace infermeter
