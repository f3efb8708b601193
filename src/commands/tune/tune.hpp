#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "commands/sweep.hpp"
#include "tune/criteria.hpp"

namespace infermeter {

struct TuneOrder {
  Criteria criteria;  ///< its limits on the answers are taken from the sweep's options
  Path folder;
  bool replaces = false;  ///< whether files of the same names in the folder may be replaced
};

/// Searches for the best way to run one model, and saves it.
class TuneJob {
 public:
  /// `options.effort.budget` is for the whole search, from now. Reads the model and checks the
  /// folder, but measures nothing. Throws InputError.
  TuneJob(Runtimes& runtimes, SweepOptions options, TuneOrder order);
  ~TuneJob();

  /// Every file that the search reads or may write.
  std::vector<Path> files() const;

  /// Tells `progress` what it is doing. When it throws Interrupted, `result` has what was measured.
  void run(const std::function<void(const std::string&)>& progress);
  /// The rows that were tried, the finalists first.
  Result result() const;
  /// Writes the pick, which must have met the limits, and returns the files' names. It may add
  /// warnings to `result`, which it saves too. Throws RunError.
  std::vector<std::string> save(Result& result);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace infermeter
