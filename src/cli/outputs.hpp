#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "cli/command.hpp"
#include "commands/output_paths.hpp"
#include "report/printout.hpp"
#include "result/record.hpp"

namespace infermeter {

Flag verbose_flag(bool& is_verbose);

/// A file that a flag names, or `-` for standard output.
struct OutputTarget {
  Content content;
  std::string path;
  std::string (*write)(const Result&) = nullptr;

  bool operator==(const OutputTarget&) const = default;
};

/// Prints the text, and then the messages on standard error.
void print(const Printout& printout);

/// Where a result goes: the table on standard output, and the files that the flags name.
class Outputs {
 public:
  FlagGroup flags();

  /// For a file that only one command writes.
  void add(OutputTarget target) { targets_.push_back(std::move(target)); }
  /// Throws InputError for a file that cannot be written, or that the command reads.
  void check(const std::vector<Path>& inputs) const;
  bool has_targets() const { return !targets_.empty(); }
  bool replaces_table() const;
  /// Whether `-v` asked for what the short output leaves out.
  bool is_verbose() const { return is_verbose_; }
  /// The first JSON file that is no stream.
  std::optional<Path> json_file() const;

  /// Replaces the files with the result so far: small ones each time, and large ones less often, so
  /// that the cost of all calls grows with the run and not with its square. A failure here must not
  /// end the measuring, so it is left for `finish` to meet again and report.
  void save_progress(const Result& result);
  /// Prints the result, its warnings and its failures, and writes the files. Throws RunError.
  /// `for_file` may give a file another result than the one that is printed.
  void finish(const Result& result, const std::function<Result(const Path&)>& for_file = {}) const;
  /// The command's last message, for which `finish` has left room on the screen.
  void conclude(std::string_view kind, std::string_view text) const;

 private:
  std::string fit_last(std::string_view kind, std::string_view text) const;

  std::vector<OutputTarget> targets_;
  bool is_verbose_ = false;
  Clock::time_point start_ = Clock::now();
  double saves_asked_ = 0;
  std::map<std::string, double> bytes_saved_;  // by path, over all calls
};

/// The same for a command that only describes something: text, and JSON when asked.
class JsonOutput {
 public:
  FlagGroup flags();
  void check(const std::vector<Path>& inputs) const;
  bool is_verbose() const { return is_verbose_; }
  void finish(const std::string& text, const std::string& json) const;

 private:
  std::vector<OutputTarget> targets_;
  bool is_verbose_ = false;
};

}  // namespace infermeter
