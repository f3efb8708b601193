#pragma once

#include <functional>
#include <string>
#include <vector>

#include "commands/tune/candidates.hpp"
#include "commands/tune/tune_plan.hpp"
#include "commands/tune/tuned_files.hpp"
#include "result/warning.hpp"
#include "tune/criteria.hpp"

namespace infermeter {

struct TuneOrder {
  Criteria criteria;  ///< --max-error and --max-drop are taken from the sweep's options
  Path folder;
  bool replaces = false;  ///< whether files of the same names in the folder may be replaced
};

/// Searches for the best way to run one model, and saves it.
class TuneJob {
 public:
  /// `options.effort.budget` is for the whole search, from now. Reads the model and checks the
  /// folder, but measures nothing. Throws InputError.
  TuneJob(Runtimes& runtimes, SweepOptions options, const TuneOrder& order);

  /// Every file that the search reads or may write.
  std::vector<Path> files() const;

  /// Tells `progress` what it is doing. When it throws Interrupted, `result` has what was measured.
  void run(const std::function<void(const std::string&)>& progress);
  /// The rows that were tried, the finalists first.
  Result result() const;
  /// Writes the pick, which must have met the limits, and returns the files' names. It may add
  /// warnings to `result`, which it saves too. Throws RunError.
  std::vector<std::string> save(Result& result);
  /// What a report may say of `result`. One inside the folder is handed on with it.
  Result fit_for(const Path& file, const Result& result) const;

 private:
  Seconds spent() const { return runtimes_.host().now() - start_; }
  Rows shown_rows() const;
  void note_fixed_shapes();
  Warnings warnings_about_data() const;

  Runtimes& runtimes_;
  Clock::time_point start_ = runtimes_.host().now();
  std::optional<double> given_max_drop_;
  TunePlan plan_;
  Candidates candidates_;
  Criteria criteria_;
  std::vector<Record>& rows_ = candidates_.rows();
  TunedFolder folder_;
  Rows finalists_;
  std::optional<Tuning> tuning_;
  Agreement agreement_;  // the pick's
  Warnings warnings_;
  std::optional<double> foreign_share_;
};

}  // namespace infermeter
