#pragma once

#include <set>
#include <string>

#include "prepare/scoring/likeness_tally.hpp"
#include "prepare/workload/checks.hpp"

namespace infermeter {

/// The outputs that budgets are on. With none named, that is all of them.
using OutputNames = std::set<std::string>;

/// Throws InputError for a name that the model lacks.
void check_output_names(const Model& model, const OutputNames& names);
/// Why the checks could not show a fault in those outputs. It is empty when they could.
std::string why_nothing_shows(const Checks& checks, const OutputNames& names);

/// A model's error and likeness over some of its checks.
class OutputTally {
 public:
  OutputTally(const Model& model, const StateLinks& state, OutputNames names,
              const Likeness& limits);

  /// Returns the call's own error.
  double add(const Checks& checks, size_t call, const TensorMap& outputs);
  /// The likeness is that on the user's own samples. Without any, there is only a cosine.
  OutputCheck result() const;

 private:
  OutputNames names_;
  bool judges_boxes_;
  ErrorTally errors_;
  LikenessTally given_;
  LikenessTally generated_;
  bool has_given_ = false;
};

}  // namespace infermeter
