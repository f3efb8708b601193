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
  /// Maps an open file. Throws RunError.
  static Blob map(int descriptor, size_t size);

  std::string_view view() const { return view_; }
  const char* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  /// The range must lie inside the blob.
  Blob slice(size_t offset, size_t size) const;
  /// Takes the pages of a mapped blob out of this process's memory. The bytes stay readable.
  void release_pages() const;
  /// Hands over the bytes in pieces, so that a mapped blob is never in memory whole.
  void for_each_piece(const std::function<void(std::string_view)>& action) const;

 private:
  std::shared_ptr<const void> owner_;
  std::string_view view_;
  bool mapped_ = false;
};

}  // namespace infermeter
