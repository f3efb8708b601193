#pragma once

#include "graph/core/facts.hpp"

namespace infermeter {

/// Gives every value a name of its own across all subgraphs, and makes plain weights of Constant
/// nodes, of weights listed as inputs, and of weights that nodes only rearrange or cast.
Model simplify(Model model);

/// Folds a batch normalisation, or a constant scale or shift for each channel, into the convolution
/// or the matrix product before it. The model must be simplified, and `facts` give ranks.
Model fold_into_weights(Model model, const Facts& facts);

}  // namespace infermeter
