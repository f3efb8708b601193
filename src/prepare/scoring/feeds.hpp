#pragma once

#include <vector>

#include "inputs/dataset/data_set.hpp"
#include "inputs/input_plan.hpp"
#include "measure/runner.hpp"

namespace infermeter {

/// Makes the inputs that carry state start from zeros. Throws InputError for a name that the model
/// lacks.
void start_state(const Model& model, const StateLinks& state, InputOptions& options);

/// Opens a data set for those inputs of a model that `options` give no values. Throws InputError.
DataSet open_data(const DataRequest& request, const Model& model, const InputOptions& options,
                  Scratch& scratch);

/// Makes the first samples of a data set the values of the inputs that it feeds.
void add_excerpt(const DataSet& data, const std::string& origin, int64_t samples,
                 const Model& model, InputOptions& options);

/// Throws InputError if an input's values come neither from the data nor from the user.
void check_all_given(const FeedPlan& plan, const DataSet& data);

/// Deals some of a data set's samples out to calls at the batch of a plan. Without state they are
/// spread over the set. With state they are its first ones, cut into one contiguous stream
/// for each place in the batch; where that is uneven, the first streams are one longer.
class DataCalls {
 public:
  DataCalls(const DataSet& data, FeedPlan plan, StateLinks state, int64_t samples, uint64_t seed);

  int64_t batch() const { return plan_.batch; }
  int64_t samples() const { return samples_; }
  const FeedPlan& plan() const { return plan_; }
  const DataSet& data() const { return data_; }
  /// The samples of a call. The last call can have fewer than the batch, and repeats one to fill
  /// it.
  std::vector<int64_t> indices(int64_t call) const;
  Feed feed() const;

 private:
  TensorMap inputs(int64_t call) const;
  std::vector<int64_t> padded_indices(int64_t call) const;
  void write(int64_t first, int64_t count, StepWriter& steps) const;

  const DataSet& data_;
  FeedPlan plan_;
  StateLinks state_;
  int64_t samples_;
  TensorMap others_;  // the inputs that the data does not feed
};

}  // namespace infermeter
