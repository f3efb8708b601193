#pragma once

#include <cstdint>
#include <vector>

namespace infermeter {

/// Pushes everything else out of the processors' data caches, by writing to a larger buffer.
class CacheSweeper {
 public:
  /// With more than one thread, a case may have left data beside any processor.
  explicit CacheSweeper(bool all_processors);

  void sweep();
  double bytes() const { return static_cast<double>(buffer_.size()); }

 private:
  std::vector<int> cpus_;  // empty for the caller's own
  std::vector<uint8_t> buffer_;
};

}  // namespace infermeter
