#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/precision.hpp"
#include "graph/core/hazards.hpp"
#include "inputs/input_options.hpp"
#include "result/record.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

struct OperatorTotal {
  int64_t nodes = 0;
  double flops = 0;
  int64_t uncounted = 0;  ///< nodes whose FLOPs are unknown, and so are not in the sum
};

struct Inspection {
  Precision precision{};
  Precision arithmetic{};  ///< as `arithmetic_of` gives it
  int64_t batch = 1;       ///< the one that the FLOPs and the shapes are for
  bool batch_is_open = false;
  std::vector<InputRecord>
      inputs;  ///< as `bench` would first try them; empty if it cannot feed them
  std::map<std::string, Shape> output_shapes;      ///< where inference finds them
  std::map<std::string, OperatorTotal> operators;  ///< in subgraphs too
  OperatorTotal total;
  int64_t parameters = 0;
  int64_t parameter_bytes = 0;
  std::vector<Hazard> hazards;
};

/// Describes a model without running it or reading its weights. Throws InputError.
Inspection inspect_model(const ModelSource& source, const InputOptions& options);

}  // namespace infermeter
