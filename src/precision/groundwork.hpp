#pragma once

#include <optional>
#include <string>
#include <vector>

#include "precision/study.hpp"

namespace infermeter {

struct Groundwork {
  Model model;
  Reasons pinned;                      ///< the nodes that the user named
  std::vector<std::string> unmatched;  ///< the names that fit none
};

/// Throws UnsupportedError for a model whose own precision no conversion starts from.
void check_convertible(const std::string& from, const std::string& to);

/// Makes a float32 model ready for `precision`, without changing what it computes. With
/// `least_hidden`, recurrent layers of that size become matrix products. `keep` names nodes, their
/// first outputs or operators. Throws UnsupportedError.
Groundwork lay_groundwork(Model model, const Facts& inputs, const std::string& precision,
                          std::optional<int64_t> least_hidden,
                          const std::vector<std::string>& keep);

}  // namespace infermeter
