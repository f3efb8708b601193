#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "prepare/scoring/boxes.hpp"
#include "prepare/scoring/neighbours.hpp"
#include "prepare/scoring/top_choices.hpp"
#include "result/likeness.hpp"

namespace infermeter {

/// The likeness of a model's outputs to the reference's, over many calls.
class LikenessTally {
 public:
  LikenessTally(const Model& model, const StateLinks& state, bool wants_only_cosine);

  /// Whether `add` needs the call's inputs, to tell tokens from padding.
  bool reads_inputs() const { return !mask_.empty(); }
  /// Of a call whose first `samples` are real, while the rest only fill its batch.
  void add(const TensorMap& inputs, const TensorMap& got, const TensorMap& want, int64_t batch,
           int64_t samples);
  Likeness result() const;

 private:
  struct OfOutput {
    std::optional<double> cosine;
    ScoreMatch scores;
    Embeddings embeddings;
  };

  void drop_padding(const Tensor& mask, TensorMap& outputs) const;
  void add_output(const std::string& name, const Tensor* got, const Tensor& want);

  ChoiceReader reader_;
  bool wants_only_cosine_;
  std::string mask_;                  // the input that marks the tokens, if there is one
  std::set<std::string> along_mask_;  // the outputs whose axis or name shows that they follow it
  bool suppresses_;
  std::map<std::string, OfOutput> outputs_;
  BoxMatch boxes_;
};

}  // namespace infermeter
