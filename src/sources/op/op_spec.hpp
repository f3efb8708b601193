#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/core/model.hpp"

namespace infermeter {

/// The one-operator model that the text after `op:` describes; docs/operators.md has the grammar.
/// Throws InputError, with an example, for anything wrong.
Model build_operator_model(std::string_view spec);

/// The specs that `op:suite` stands for, without their `op:`.
std::vector<std::string> operator_suite();

}  // namespace infermeter
