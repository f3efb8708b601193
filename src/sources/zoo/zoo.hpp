#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/core/model.hpp"

namespace infermeter {

std::vector<std::string> zoo_names();

/// A built-in architecture with an open batch and seeded weights, scaled so that activations stay
/// near 1. It has the speed of the trained network and no meaning. Throws InputError for an
/// unknown name.
Model build_zoo_model(std::string_view name);
/// The same with hollow weights, which is enough to analyse it.
Model build_zoo_graph(std::string_view name);

}  // namespace infermeter
