#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inputs/dataset/data_set.hpp"
#include "prepare/scoring/output_origin.hpp"
#include "result/classification.hpp"

namespace infermeter {

/// An output as a matrix with a row for each sample, if it is one list for each. The maps that
/// ZipMap makes give their values.
std::optional<Tensor> rows_of_output(const TensorMap& outputs, const std::string& name,
                                     int64_t batch);
/// Adds the numbers of some of those rows to `scores`.
void append_scores(const Tensor& rows, int64_t first, int64_t count, std::vector<double>& scores);

/// What an output with one list for each sample held, on a few samples.
struct SeenOutput {
  std::string name;
  ElementType type = ElementType::undefined;
  int64_t width = 0;
  OutputOrigin origin{};
  std::vector<std::string> keys{};    ///< of a map
  std::vector<std::string> firsts{};  ///< the first element of each list
  std::vector<int64_t> greatest{};    ///< the place of the greatest
  std::vector<double> margins{};      ///< of class 1 over class 0, where there are just those
  Scorer scorer = Scorer();

  void add(const Tensor& rows, int64_t row);
  /// The class that each sample's scores give.
  std::vector<int64_t> picks() const;
};

/// One of the two is always there.
struct OutputChoice {
  const SeenOutput* answer = nullptr;  ///< the class itself
  const SeenOutput* scores = nullptr;  ///< with an answer, only those that always gave the same
  std::vector<std::string> classes;    ///< what the model calls them, in the order of its scores
  std::string overruled;               ///< scores that gave another class than the answer
  std::vector<std::string> passed_over;
};

/// Nothing if no output can be the classes. Throws InputError where several could be.
std::optional<OutputChoice> choose_outputs(const std::vector<SeenOutput>& outputs,
                                           const DataSet& data);

}  // namespace infermeter
