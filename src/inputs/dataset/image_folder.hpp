#pragma once

#include <optional>

#include "inputs/dataset/array.hpp"
#include "inputs/dataset/labels.hpp"
#include "inputs/dataset/reading.hpp"

namespace infermeter {

/// The paths of images, which are kept on disk.
class ImageFolder {
 public:
  /// `spans` has the offset and the length of each path in `text`.
  ImageFolder(Blob text, Array spans) : text_(std::move(text)), spans_(std::move(spans)) {}

  int64_t size() const { return spans_.shape().front(); }
  Path path(int64_t index) const;

 private:
  Pager text_;
  Array spans_;
};

struct ListedImages {
  ImageFolder images;
  std::optional<ClassLabels> labels;
};

/// Lists a folder of class folders, a flat folder of images, or one image. Throws InputError if
/// there is none.
ListedImages list_images(const Path& path, Reading& reading);

}  // namespace infermeter
