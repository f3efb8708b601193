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
  bool is_named_scores = false;
  bool is_state = false;
};

/// How one model's scores stand to the reference's.
struct ScoreMatch {
  int64_t places = 0;
  int64_t kept = 0;           ///< those with the same top choice
  int64_t distributions = 0;  ///< those whose scores are the chances of classes
  double divergence = 0;      ///< summed over those, in nats

  ScoreMatch& operator+=(const ScoreMatch& other);
};

/// Narrower integers are quantised scores, or pixels.
bool holds_classes(ElementType type);
/// Whether a name holds any of the words, which are in lower case and between spaces.
bool mentions(const std::string& name, std::string_view words);

/// Reads the top choices from a model's outputs. A floating-point output counts as scores unless
/// the graph or its name shows that it holds state, boxes or an embedding.
class ChoiceReader {
 public:
  ChoiceReader(const Model& model, const StateLinks& state);

  /// Of a call whose first `samples` are real, while the rest only fill its batch. Of a large
  /// output it reads evenly spaced places.
  Choices read(const TensorMap& outputs, int64_t batch, int64_t samples, bool skips_ties) const;
  /// At every place of one sample's output, whose two forms have one shape. There are none unless
  /// something shows that it holds classes, and not an image or a signal.
  ScoreMatch match(const std::string& name, const Tensor& got, const Tensor& want) const;
  bool may_be_embedding(const std::string& name) const;

 private:
  std::map<std::string, ScoreLayout> layouts_;
};

}  // namespace infermeter
