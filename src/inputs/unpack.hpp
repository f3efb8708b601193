#pragma once

#include <functional>
#include <string_view>

#include "base/scratch.hpp"
#include "base/writing.hpp"

namespace infermeter {

inline constexpr std::string_view zip_magic = "PK\x03\x04";

/// Bytes that are gathered on disk instead of in memory.
class Spool {
 public:
  explicit Spool(Scratch& scratch);

  /// Throws InputError before the disk is full, and Interrupted.
  void write(std::string_view bytes);
  template <class Number>
  void write_number(Number value) {
    write({reinterpret_cast<const char*>(&value), sizeof value});
  }
  size_t size() const { return file_.size(); }
  /// Maps what was written. Its room on disk is freed with the last copy of the blob.
  Blob finish();

 private:
  ScratchFile name_;
  AtomicFile file_;
  uintmax_t room_ = 0;
};

enum class Packing { gzip, deflate };
/// Unpacks the stream at the start of `packed` in pieces, and returns its length. Throws InputError
/// for one that is damaged or cut off.
size_t inflate_stream(const Blob& packed, Packing packing,
                      const std::function<void(std::string_view)>& write);

/// Throws InputError for a file that is empty, or is a pickle or a Git LFS pointer.
void check_holds_data(std::string_view bytes);
/// What a file holds under its wrappings: gzip is unpacked, and UTF-16 becomes UTF-8. Throws
/// InputError for one that is damaged, or holds no data.
Blob unwrap(Blob bytes, Scratch& scratch);

}  // namespace infermeter
