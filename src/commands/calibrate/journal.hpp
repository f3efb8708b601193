#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "commands/calibrate/model_timer.hpp"

namespace infermeter {

/// One network that a calibration timed. The network itself is made again from its seed.
struct JournalEntry {
  std::string setting;  ///< stands for the setting, the runtime's version and the machine
  std::string family;   ///< `idle` for the network that shows the profiler's overhead
  uint64_t seed = 0;
  size_t nodes = 0;    ///< shows whether this build makes the same network
  double spent_s = 0;  ///< of the setting's budget, when this was done
  Timing timing;
};

/// A calibration's timings, each saved as it ends. It is for resuming, and no format for keeping.
class Journal {
 public:
  /// Reads the file, if there is one, up to any line that was cut off. Throws InputError for one
  /// that is no journal.
  explicit Journal(Path path);

  std::vector<JournalEntry> entries_for(const std::string& setting) const;
  /// Throws RunError.
  void add(JournalEntry entry);
  /// Drops the entries whose setting starts so, and the file when none is left. Throws RunError.
  void forget(const std::string& start);

 private:
  Path path_;
  std::vector<JournalEntry> entries_;
  size_t sound_bytes_ = 0;
  std::ofstream file_;
};

}  // namespace infermeter
