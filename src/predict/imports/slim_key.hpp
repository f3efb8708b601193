#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/precision.hpp"
#include "base/shape.hpp"

namespace infermeter {

/// One operator, as a key of a PaddleSlim latency table describes it. PaddleSlim's
/// `analysis/parse_ops.py` writes the keys from Paddle Lite's graph after fusion, so a convolution
/// includes its batch normalisation, bias and activation. A size of -1 is unknown: it is mostly the
/// batch, which was 1 when the row was timed, but can be every size of a shape.
struct SlimKey {
  /// Paddle's name: `conv2d`, `depthwise_conv2d`, `pool2d`, `matmul_v2`, `elementwise_add`, ...
  std::string type;
  /// From `in` (several for `concat` and `stack`), `X` and `Y`, or `boxs` and `scores`, in that
  /// order. So `matmul` has its weight here. Empty for the keys that are the type alone
  /// (`fill_constant`, `range`, `cast`, the `expand` family) and for `uniform_random`.
  std::vector<Shape> inputs{};
  /// Output channels x input channels of a group x height x width for convolutions, and inputs x
  /// outputs for `fc`.
  std::optional<Shape> weight{};
  std::optional<Shape> output{};  ///< `slice`, `split` and `dropout` are among those without one
  /// All the others, but for `quant`, `bit_length` and those that are `None`. A convolution is sure
  /// to have shapes of rank 4 and `pad`, `stride`, `group` and `dilation`, and a pool `stride`,
  /// `kernel`, `pad`, `flag_global` and `type`. Pads, strides and kernels are those of the width.
  std::map<std::string, std::string> fields{};  ///< as written: `2`, `avg`, `3x3`, `[2, 3]`
  /// `fp32`, `fp16` or `int8` for convolutions and `matmul`. It is empty for the other keys, which
  /// do not say, and which PaddleSlim looks up for a model of any precision.
  Precision precision{};

  /// One for a number, `True` or `False`; several for a list or for `3x3`; none for a word.
  std::vector<double> numbers(const std::string& name) const;
  /// The first of those, if there is one.
  std::optional<double> number(const std::string& name) const;

  bool operator==(const SlimKey&) const = default;
};

/// Throws InputError, which says what is wrong but does not repeat the key.
SlimKey parse_slim_key(std::string_view text);

}  // namespace infermeter
