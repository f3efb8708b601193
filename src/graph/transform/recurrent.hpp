#pragma once

#include "graph/core/model.hpp"

namespace infermeter {

/// Writes LSTM, GRU and RNN nodes out as matrix products and gates, in a Scan unless the sequence
/// always has one step, because ONNX has no integer form of them. A node stays as it is when its
/// name is exempt, when its hidden size is below `least_hidden`, or when it has peepholes,
/// clipping, sequence lengths or activations of its own. The model must be simplified, and of opset
/// 13 or later.
Model expand_recurrent(Model model, int64_t least_hidden, const std::set<std::string>& exempt);

}  // namespace infermeter
