#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace infermeter {

/// Immutable bytes that keep their storage alive. Copies and slices share it, so a slice of a
/// mapped file costs no memory until it is read.
class Blob {
 public:
  Blob() = default;
  explicit Blob(std::string bytes);
  /// Bytes that it does not keep alive.
  static Blob borrow(std::string_view bytes) {
    Blob blob;
    blob.view_ = bytes;
    return blob;
  }
  /// Maps an open file. Throws RunError.
  static Blob map(int descriptor, size_t size);
  /// Zeros that take address space and no memory. Throws std::bad_alloc, as the next does.
  static Blob zeros(size_t size);
  /// Zeros, some of which `write` replaces. Only the pages that it touches take memory.
  static Blob scattered(size_t size, const std::function<void(char*)>& write);

  std::string_view view() const { return view_; }
  const char* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  /// Whether it comes from `zeros`.
  bool is_zeros() const { return kind_ == Kind::zeros; }
  /// The range must lie inside the blob.
  Blob slice(size_t offset, size_t size) const;
  /// Takes the pages of a mapped blob out of this process's memory. The bytes stay readable.
  void release_pages() const;
  /// The same for the last few megabytes before `offset`, for a reader that calls it as it goes.
  void release_behind(size_t offset) const;
  /// Hands over the bytes in pieces, so that a mapped blob is never in memory whole.
  void for_each_piece(const std::function<void(std::string_view)>& action) const;

 private:
  enum class Kind { memory, file, zeros };
  Blob(void* pages, size_t size, Kind kind);

  std::shared_ptr<const void> owner_;
  std::string_view view_;
  Kind kind_ = Kind::memory;
};

}  // namespace infermeter
