#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_map>

#include "base/scratch.hpp"
#include "inputs/stored_array.hpp"

namespace infermeter {

/// Reads pieces of a mapped file, of which only a few megabytes stay in memory.
class Pager {
 public:
  explicit Pager(Blob bytes) : bytes_(std::move(bytes)) {}
  /// `places` is the number of places in the file that the caller keeps coming back to. The view
  /// lasts until the next.
  std::string_view view(size_t offset, size_t size, size_t places = 1) const;
  void release() const;

 private:
  struct Copy {
    size_t offset = 0;
    std::string bytes;
    size_t last_end = 0;  // where its latest reader goes on
  };
  std::string_view mapped(size_t offset, size_t size) const;

  Blob bytes_;
  mutable std::vector<size_t> resident_windows_;
  mutable std::unordered_map<size_t, Copy> copies_;  // by the piece of the file where they start
};

/// An array of any size, which is read a few rows at a time.
class Array {
 public:
  /// A column-major array is rewritten into `scratch`.
  Array(StoredArray stored, Scratch& scratch);
  explicit Array(const Tensor& tensor);

  ElementType type() const { return stored_.type; }
  const Shape& shape() const { return stored_.shape; }
  /// Takes the array for rows of `length` elements, and gives those at `indices` as a matrix.
  Tensor rows(std::span<const int64_t> indices, int64_t length) const;
  /// The same for a list of whole numbers, of at most 2^53 in size unless they are int64.
  std::vector<int64_t> integers(std::span<const int64_t> indices) const;
  /// `count` rows in a row, as they lie in the file. For `places`, see Pager.
  std::string_view stored_rows(int64_t first, int64_t count, int64_t length, size_t places) const;
  /// Whether those are numbers in this machine's byte order.
  bool is_plain() const { return !stored_.big_endian && type() != ElementType::string; }
  /// Takes what has been read out of memory.
  void release() const { pager_.release(); }

 private:
  StoredArray stored_;
  Pager pager_;
};

/// Calls `action` with the place and the length of each stretch of indices that count up by one.
template <class Action>
void for_each_stretch(std::span<const int64_t> indices, const Action& action) {
  for (size_t at = 0, end = 1; at < indices.size(); at = end++) {
    while (end < indices.size() && indices[end] == indices[end - 1] + 1) ++end;
    action(at, static_cast<int64_t>(end - at));
  }
}

/// Calls `action` with runs of the indices from 0 to `count` - 1. Each run is a modest number of
/// rows of that length. Throws Interrupted.
void for_each_run(int64_t count, int64_t length,
                  const std::function<void(std::span<const int64_t>)>& action);

}  // namespace infermeter
