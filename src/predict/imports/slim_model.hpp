#pragma once

#include <optional>

#include "predict/imports/slim_key.hpp"
#include "predict/predictor.hpp"

namespace infermeter {

/// The one-operator model that a key of PaddleSlim's describes, so that its kernel is sized as any
/// model's would be. Nothing for an operator that has no kernel here, or a key that lacks its
/// sizes.
std::optional<SizedModel> model_of(const SlimKey& key);

/// What Paddle Lite fuses, as its tables show by the operators that they have rows for.
FusionRules paddle_lite_rules();

}  // namespace infermeter
