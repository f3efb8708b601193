#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "inputs/input_options.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

inline constexpr std::string_view batch_placeholder = "{batch}";

/// Fills in `{batch}`. Throws InputError when the path has one and there is no batch, shown as 0.
std::string path_for_batch(const std::string& path, int64_t batch);

/// All that the command line says about inputs, with the files not yet read.
struct InputRequest {
  InputOptions options;
  std::vector<std::string> files;
  std::string spec_file;
  bool takes_shape_ranges = false;  ///< whether the command does
  /// By input. `options` has each one's usual shape.
  std::map<std::string, ShapeRange> shape_ranges;

  bool depends_on_batch() const;
  /// The options with the files' contents, adding what it read to `paths`. Throws InputError.
  InputOptions load(int64_t batch, std::vector<Path>& paths) const;
};

/// Text that differs whenever the inputs would.
std::string fingerprint_of(const InputOptions& options);

}  // namespace infermeter
