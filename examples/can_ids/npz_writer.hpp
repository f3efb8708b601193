#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/shape.hpp"
#include "base/writing.hpp"

namespace infermeter::can {

using ByteSink = std::function<void(std::string_view)>;

struct StreamedArray {
  std::string name;
  std::string type;  ///< as NumPy spells it, such as `<f4`
  Shape shape;
  /// Gives the sink all the values, in pieces. It is called twice, and must give the same bytes.
  std::function<void(const ByteSink&)> values;
};

/// Writes a NumPy archive of any size in flat memory. It is not compressed, so a reader can use the
/// arrays in place.
void write_npz(const std::vector<StreamedArray>& arrays, AtomicFile& out);

}  // namespace infermeter::can
