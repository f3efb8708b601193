#pragma once

#include <optional>
#include <vector>

#include "inputs/dataset/feeds.hpp"
#include "inputs/dataset/image_feed.hpp"

namespace infermeter {

/// A data set's samples, which are images or arrays, and its labels.
struct Contents {
  std::optional<ImageFeed> images;
  std::vector<ArrayFeed> arrays;
  std::optional<ClassLabels> labels;
};

/// Opens the file or folder, of whichever format, and the request's file of labels. Throws
/// InputError.
Contents open_contents(const Path& path, Reading& reading);

}  // namespace infermeter
