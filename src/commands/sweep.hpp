#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "measure/runtimes.hpp"
#include "prepare/options.hpp"

namespace infermeter {

/// Measures every combination of some models and axes.
class Sweep {
 public:
  /// Reads the models and plans the rows, but measures nothing. Throws InputError.
  Sweep(Runtimes& runtimes, SweepOptions options);
  ~Sweep();

  Result& result();
  /// Every file that the sweep reads.
  std::vector<Path> files() const;

  /// Measures the rows that are not complete, calling `changed` as they advance. When it throws
  /// Interrupted, the result holds all that was measured.
  void run(const std::function<void()>& changed);
  Seconds time_left() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace infermeter
