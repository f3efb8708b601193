#pragma once

#include <functional>
#include <string>
#include <vector>

#include "prepare/pipeline.hpp"

namespace infermeter {

struct Compiled {
  Record record;  ///< its status, and how long it took
  Path artifact;  ///< empty when none was written
  Path source;    ///< the folder of generated source, likewise
  std::vector<std::string> changes;
};

/// Where a compilation goes. The paths may hold `{batch}`, and one of them may be empty.
struct CompileOrder {
  std::string output;
  std::string source_folder;
  bool force = false;  ///< whether int8 may go without calibration data
};

/// Saves one model in its runtime's own format, once for each batch, or once for a range of shapes.
class CompileJob {
 public:
  /// Compiles nothing. Throws InputError.
  CompileJob(Runtimes& runtimes, SweepOptions options, CompileOrder order);

  /// Throws InputError unless each artifact can be written without harm to another file.
  void check_outputs() const;
  /// A case that fails leaves its file as it was.
  void run(const std::function<void(const Compiled&)>& done);

 private:
  void check_ranges(const SweepPlan::Row& row) const;
  void compile(size_t row, Compiled& compiled);
  void verify(size_t row, std::vector<Workload> ends, Compiled& compiled);

  Runtimes& runtimes_;
  SweepPlan plan_;
  const SweepOptions& options_ = plan_.options();
  CasePipeline pipeline_{plan_};
  std::string output_;
  std::string source_folder_;
};

}  // namespace infermeter
