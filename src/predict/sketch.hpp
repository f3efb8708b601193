#pragma once

#include "graph/precision/observed_model.hpp"
#include "predict/device_profile.hpp"

namespace infermeter {

/// What calibration would see of a well-behaved model.
ObservedModel with_assumed_ranges(Model model, const Facts& inputs);

/// Gives a model with hollow weights the graph that conversion to the setting's precision would,
/// for values that neither overflow nor vanish. `strict` and `costs` decide what int8 takes, as in
/// choose_int8 and keep_gainful. The weights of any other model are made hollow first, and never
/// read. Throws UnsupportedError.
Model sketch_conversion(Model model, const Facts& inputs, const Setting& setting,
                        const Int8Costs& costs, bool strict = false);

}  // namespace infermeter
