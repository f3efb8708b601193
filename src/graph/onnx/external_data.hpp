#pragma once

#include <map>
#include <string>

#include "base/files.hpp"

namespace infermeter {

/// The files in which a model keeps tensors, each mapped once.
class ExternalFiles {
 public:
  explicit ExternalFiles(Path model_path) : model_path_(std::move(model_path)) {}

  /// Throws InputError for a file that is missing, too short, or outside the model's folder.
  /// Where the model is itself a link, as in the Hugging Face cache, the folder that it leads to
  /// counts as the model's too.
  Blob read(const std::string& location, size_t offset, size_t length);

  /// The files read so far.
  const std::map<Path, Blob>& files() const { return files_; }

 private:
  Path model_path_;
  std::map<Path, Blob> files_;
};

}  // namespace infermeter
