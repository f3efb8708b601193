#pragma once

#include "graph/core/facts.hpp"

namespace infermeter {

/// Gives every value a name of its own across all subgraphs, and makes plain weights of Constant
/// nodes, of weights listed as inputs, and of weights that nodes only rearrange or cast. A weight
/// that is shared stays one weight.
Model simplify(Model model);

/// Folds a batch normalisation, or a constant scale or shift for each channel, into the convolution
/// or the matrix product before it. The model must be simplified, and `facts` give ranks.
Model fold_into_weights(Model model, const Facts& facts);

/// Replaces each If whose condition follows from `inputs` with the branch that it takes. Exporters
/// write such nodes for tests on shapes.
Model inline_known_branches(Model model, const Facts& inputs);

/// Writes LSTM, GRU and RNN nodes out as matrix products and gates, in a Scan unless the sequence
/// always has one step, because ONNX has no integer form of them. A node stays as it is when its
/// name is exempt, when its hidden size is below `least_hidden`, or when it has peepholes,
/// clipping, sequence lengths or activations of its own. The model must be simplified, and of opset
/// 13 or later.
Model expand_recurrent(Model model, int64_t least_hidden, const std::set<std::string>& exempt);

}  // namespace infermeter
