#pragma once

#include "graph/core/facts.hpp"
#include "predict/device_profile.hpp"

namespace infermeter {

/// Gives a model with hollow weights the graph that conversion to the setting's precision would,
/// for values that neither overflow nor vanish. With `strict`, int8 takes every product, gainful or
/// not. The weights of any other model are made hollow first, and never read. Throws
/// UnsupportedError.
Model sketch_conversion(Model model, const Facts& inputs, const Setting& setting, bool strict);

}  // namespace infermeter
