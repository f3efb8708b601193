#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "base/writing.hpp"
#include "inputs/dataset/data_set.hpp"
#include "inputs/dataset/image.hpp"
#include "support/helpers.hpp"

namespace infermeter {

using Values = std::vector<double>;
using Ints = std::vector<int64_t>;

/// A float32 or other tensor that holds 0, 1, 2, ...
Tensor counting(Shape shape, ElementType type = ElementType::float32);

std::string npy_file(std::string_view descr, const Shape& shape, std::string_view data,
                     bool column_major = false);
std::string npy_file(const Tensor& tensor);
std::string npz_file(const std::vector<std::pair<std::string, std::string>>& members,
                     bool deflated = true);
std::string idx_file(const Tensor& bytes);
std::string gzipped(std::string_view bytes);
/// `format` is one of libpng's PNG_FORMAT values, and `palette` holds RGB triples.
std::string png_file(ImageSize size, unsigned format, std::string_view pixels,
                     std::string_view palette = {});
std::string jpeg_file(const Image& image, bool progressive = false);

class DataSetTest : public testing::Test {
 protected:
  /// Writes a file under a scratch folder, and gives its path.
  std::string save(const std::string& name, std::string_view bytes) {
    const Path path = scratch.folder() / name;
    std::filesystem::create_directories(path.parent_path());
    // Replacing a file would wait for the disk.
    std::filesystem::remove(path);
    AtomicFile file(path);
    file.write(bytes);
    file.commit(Durability::scratch);
    return path;
  }

  DataSet open_for(const DataRequest& request, const std::vector<SampleSpec>& inputs) {
    return {request, inputs, scratch};
  }
  /// For a model with one float32 input, `x`.
  DataSet open(const DataRequest& request, const Shape& sample) {
    return open_for(request, {{"x", ElementType::float32, sample}});
  }
  testing::AssertionResult refuses(const DataRequest& request, const Shape& sample,
                                   std::string_view part) {
    return throws([&] { open(request, sample); }, part);
  }

  static Ints every_index(const DataSet& data) {
    Ints indices(data.size());
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
  }
  static Values values(const DataSet& data, const std::string& input = "x") {
    return values_of(data.read(every_index(data)).at(input));
  }
  static Ints labels(const DataSet& data) { return data.labels(every_index(data)); }
  static bool warns(const DataSet& data, std::string_view part) {
    return contains(join(data.warnings(), "\n"), part);
  }

  Scratch scratch;
};

}  // namespace infermeter
