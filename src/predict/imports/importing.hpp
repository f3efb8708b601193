#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "predict/device_profile.hpp"

namespace infermeter {

struct ImportRequest {
  std::vector<Path> files;           ///< PaddleSlim's pickled tables, or CSV files of timings
  std::optional<int64_t> threads{};  ///< in place of what the files' names say
  std::string device{};              ///< in words; empty to go by the files' names
  std::string backend{};             ///< empty for `paddle-lite` with pickles, else `imported`
  std::optional<int64_t> default_threads{};  ///< for a table that does not say
};

struct Imported {
  DeviceProfile profile;  ///< with a setting for each precision and thread count

  std::vector<Path> files;  ///< all that were read
};

/// Throws InputError, naming the file.
Imported import_profile(const ImportRequest& request);

}  // namespace infermeter
