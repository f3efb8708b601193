#pragma once

// The stretch of sound or video that one call covers.

#include <optional>
#include <string>

#include "graph/core/model.hpp"

namespace infermeter {

/// As `--realtime NAME=RATE@AXIS` gives it.
struct Realtime {
  std::string name;  ///< of an input or an output
  double rate = 0;   ///< its samples or frames a second
  std::optional<int64_t> axis{};
};

/// Throws InputError if the model has no such input or output.
void check_realtime(const Model& model, const Realtime& realtime);
/// Over all the samples of a batch, when that value has this shape. Throws InputError where its
/// axis of time is not clear, or is empty.
double covered_ms(const Model& model, const Realtime& realtime, const Shape& shape, int64_t batch);

}  // namespace infermeter
