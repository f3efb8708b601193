#pragma once

#include <set>
#include <string>
#include <vector>

#include "prepare/pipeline.hpp"
#include "tune/search.hpp"

namespace infermeter {

struct SampleCall;

/// The case that a search chose.
struct Pick {
  const PlannedModel& model;
  const PreparedCase& prepared;
  Agreement agreement;
  Warnings about_data;  ///< those that may quote the user's data
};

/// The folder that gets a search's pick, its settings and the programs that run it.
class TunedFolder {
 public:
  /// Changes nothing. Throws InputError if the folder cannot be written, or holds a file that one
  /// of these cases would replace. Even with `replaces`, nothing that the plan reads may be such a
  /// file.
  TunedFolder(Path folder, bool replaces, const std::vector<Case>& cases, const SweepPlan& plan);

  /// Every file that it may write.
  std::vector<Path> paths() const;
  /// Whether a path leads into it.
  bool holds(const Path& path) const;
  /// Writes the result's pick, all of its files or none, and returns their names.
  /// A link of the same name is replaced, and what it leads to is left alone.
  std::vector<std::string> write(const Pick& pick, const Criteria& criteria, Result& result) const;

 private:
  void check() const;
  std::vector<std::string> write_files(const Pick& pick, const SampleCall& call,
                                       const Criteria& criteria, Result& result) const;

  Runtimes& runtimes_;
  Path folder_;
  bool replaces_;
  bool has_weights_outside_;
  std::vector<Path> inputs_;
  std::set<std::string> names_;
};

}  // namespace infermeter
