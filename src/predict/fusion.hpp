#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "predict/fusion_rules.hpp"
#include "predict/kernel_spec.hpp"
#include "predict/operations.hpp"

namespace infermeter {

/// A kernel that a runtime is expected to run.
struct PlannedKernel {
  KernelSpec spec;
  std::string op;                  ///< of its first operation; `Reorder` for a change of layout
  std::vector<const Node*> nodes;  ///< none for a change of layout
  double runs = 1;
  const Node* serves = nullptr;  ///< the node that a change of layout is for; null for an output
  bool has_sizes = true;         ///< false when a shape is unknown
};

/// The first word of a question to the rules, and what follows it.
enum class Asked {
  /// Is a composite one kernel? Its name, its precision and its number of nodes.
  whole,
  /// Does an operation do without a kernel of its own? Its class; `sole` if it alone reads its
  /// input, else `shared`; `product` or `other` for the kernel before; that kernel's precision;
  /// then finer words.
  absorbed,
  /// Does a convolution work in the runtime's own layout? Its precision, rank, type and channels.
  packed,
  /// Does an operation's input change its layout first? The layout, the type, then finer words.
  reordered,
};

/// Hears each question, with the nodes that it is about. They are none for the model's outputs.
using Witness =
    std::function<void(Asked, const std::string& question, std::span<const Node* const> nodes)>;

/// Groups operations into kernels as the rules say, and adds the changes of layout between them.
std::vector<PlannedKernel> plan_kernels(Operations operations, const FusionRules& rules,
                                        const Witness& witness = {});

}  // namespace infermeter
