#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/core/model.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// By output, what was chosen at each place: for each sample, or each of its tokens or pixels.
using Choices = std::map<std::string, std::vector<int64_t>>;
/// Where the scores hold NaN, or in the original's choices, where rounding would decide.
inline constexpr int64_t no_choice = std::numeric_limits<int64_t>::min();

/// How an output holds its choices.
struct ScoreLayout {
  bool has_choices = true;
  std::optional<int64_t> axis{};  ///< of the classes, where the graph shows it
  double threshold = 0;           ///< between the two classes of a lone score
  bool is_surely_scores = false;  ///< whether the graph shows it, whatever the output is called
};

/// Reads the top choices from a model's outputs. A floating-point output counts as scores unless
/// the graph or its name shows that it holds state, boxes or an embedding.
class ChoiceReader {
 public:
  ChoiceReader(const Model& model, const StateLinks& state);

  /// Of a call whose first `samples` are real, while the rest only fill its batch. Of a large
  /// output it reads evenly spaced places.
  Choices read(const TensorMap& outputs, int64_t batch, int64_t samples, bool skips_ties) const;

 private:
  std::map<std::string, ScoreLayout> layouts_;
};

}  // namespace infermeter
