#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "base/value_summary.hpp"
#include "graph/core/facts.hpp"

namespace infermeter {

// Nodes go by `id_of`.
using NodeSet = std::set<std::string>;
/// Why each of some nodes stays in fp32.
using Reasons = std::map<std::string, std::string>;

/// A weight in a narrower type.
struct ConvertedWeight {
  Tensor values;
  std::vector<float> scales{};  ///< of int8 levels, for each channel
};

/// A simplified float32 model, with what runs have shown of it. Conversions work from this alone.
struct ObservedModel {
  Model model;
  Facts facts;
  ValueSummaries values;  ///< of the main graph; a subgraph cannot be looked into

  /// The same on other ranges of inputs, which were only guessed at.
  ValueSummaries values_on_guesses;
  std::map<std::string, double> runs;             ///< of each node in one call
  std::map<std::string, double> flops;            ///< of each node, over those runs
  Reasons pinned;                                 ///< nodes that no conversion may touch
  std::map<std::string, std::string> transposes;  ///< as in SimplifiedModel
  mutable NameMap<ConvertedWeight> converted_weights;

  bool is_float(const std::string& value) const {
    return facts[value].type == ElementType::float32;
  }
  /// 0 when the shape is unknown.
  double elements(const std::string& value) const;
  double flops_share(const NodeSet& nodes) const;
  /// A search writes the model many times, so each weight is converted once for each `form`.
  const ConvertedWeight& converted(const std::string& form,
                                   const std::function<ConvertedWeight()>& convert) const;
};

/// The values of the main graph that a run can give as outputs.
std::vector<std::string> observable_values(const Model& model);

/// `inputs` are the facts of the inputs that `values` were seen on.
ObservedModel make_observed_model(Model model, const Facts& inputs, ValueSummaries values);

}  // namespace infermeter
