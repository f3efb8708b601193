#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/core/facts.hpp"
#include "measure/runtimes.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

// Looking inside a model, by running a copy that has more outputs. `model` is a variant of the
// source's. All of them throw CaseFailure.

/// The named values, for each set of inputs.
std::vector<TensorMap> observe_values(Runtimes& runtimes, ModelSource& source, Model model,
                                      const std::vector<std::string>& names,
                                      std::span<const TensorMap> inputs);

/// Adds the shape of every node's output to `facts`. A size that differs between the sets of inputs
/// is -1. Unlike inference, this covers every operator that the runtime has.
void observe_shapes(Runtimes& runtimes, ModelSource& source, Model model,
                    std::span<const TensorMap> inputs, Facts& facts);

/// Adds the values of short lists that operators take as parameters, where `facts` lack them and
/// they are the same for every set of inputs.
void observe_parameters(Runtimes& runtimes, ModelSource& source, const Model& model,
                        std::span<const TensorMap> inputs, Facts& facts);

}  // namespace infermeter
