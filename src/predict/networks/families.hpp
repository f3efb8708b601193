#pragma once

#include <span>
#include <string_view>

#include "predict/networks/net.hpp"

namespace infermeter {

/// What one network is to be like.
struct Brief {
  int64_t batch;
  double rough_ms;  ///< it ends with the block that passes this
};

/// A way to make networks, in which some kinds of kernel are common.
struct NetworkFamily {
  std::string_view name;
  double weight;  ///< how often it is drawn before anything is known of the errors
  void (*build)(Net&, const Brief&);
};

std::span<const NetworkFamily> image_families();
std::span<const NetworkFamily> sequence_families();
std::span<const NetworkFamily> operator_families();

/// Attention over `x`, which is batch, tokens, width, with keys and values from `context`.
Value attend(Net& net, const Value& x, const Value& context, int64_t heads);
Value feed_forward(Net& net, const Value& x, const std::string& activation);

}  // namespace infermeter
