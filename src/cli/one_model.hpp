#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "prepare/workload/input_files.hpp"
#include "result/axes.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

/// The model and the input flags of a command that sweeps nothing. The flags refer to this object.
class OneModel {
 public:
  Flag model_flag();
  FlagGroup flags();

  struct Loaded {
    ModelSource source;
    InputOptions inputs;
    std::vector<Path> files;  ///< all that was read
  };
  /// `batch` fills in `{batch}`, and is 0 or less when there is none. Throws InputError.
  Loaded load(int64_t batch) const;

 private:
  std::vector<std::string> models_;
  InputRequest inputs_;
  DimValues dims_;
};

}  // namespace infermeter
