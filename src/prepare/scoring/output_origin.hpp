#pragma once

#include <string>
#include <vector>

#include "graph/core/graph_index.hpp"

namespace infermeter {

/// What a graph shows of whether one of its outputs is a class.
struct OutputOrigin {
  /// From the least sure to the surest.
  enum class Kind {
    unknown,
    comparison,  ///< it tells two things apart
    choice,      ///< the place of the greatest, as from ArgMax
    classifier,  ///< the label of one of ONNX's own classifiers
  };

  Kind kind = Kind::unknown;
  std::vector<std::string>
      classes;                  ///< the table that it is looked up in, or that titles its scores
  bool are_declared = false;    ///< whether an operator calls those its class labels
  bool is_ranked = false;       ///< it holds the greatest scores, which have lost their places
  bool tests_greatest = false;  ///< it compares the greatest of some values, whichever that is
  std::string least_of{};       ///< the distances of which it picks the least, if it does
};

OutputOrigin trace_output(const GraphIndex& graph, const std::string& output);

/// The names that an exporter left in the metadata, as Ultralytics does; else none.
std::vector<std::string> classes_in_metadata(const Model& model);

}  // namespace infermeter
