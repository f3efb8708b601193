#pragma once

// Boosted oblivious trees. LightGBM would bring OpenMP and OpenCL libraries into every
// installation, and trees of this kind are a few numbers that can be checked as they are loaded.

#include <span>
#include <vector>

#include "predict/regression.hpp"

namespace infermeter {

inline constexpr size_t max_tree_depth = 8;

/// Every path asks the same questions, so the answers are the bits of a leaf's index.
struct Tree {
  struct Split {
    size_t feature = 0;
    double threshold = 0;  ///< above it the bit is set
  };
  std::vector<Split> splits;  ///< the first gives the highest bit
  std::vector<double> leaves;
};

double evaluate(std::span<const Tree> trees, std::span<const double> features);

/// Fits with Huber's loss, so that a few wild targets do little harm. The number and the depth of
/// the trees follow the number of rows, and with too few there are none.
std::vector<Tree> fit_trees(const Matrix& rows, std::span<const double> targets,
                            std::span<const double> weights);

}  // namespace infermeter
