#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/precision.hpp"
#include "graph/precision/observed_model.hpp"

namespace infermeter {

struct SimplifiedModel {
  Model model;
  Reasons pinned;                      ///< the nodes that the user named
  std::vector<std::string> unmatched;  ///< the names that fit none
  /// The weights that are transposed copies of a shared one, with its name. Only int8 has any.
  std::map<std::string, std::string> transposes{};
};

/// Throws UnsupportedError for a model whose own precision no conversion starts from.
void check_convertible(Precision from, Precision to);

/// Makes a float32 model ready for `precision`, without changing what it computes. With
/// `least_hidden`, recurrent layers of that size become matrix products. `keep` names nodes, their
/// first outputs or operators. Throws UnsupportedError.
SimplifiedModel simplify_for(Model model, const Facts& inputs, Precision precision,
                             std::optional<int64_t> least_hidden,
                             const std::vector<std::string>& keep);

}  // namespace infermeter
