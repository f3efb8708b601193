#include "base/blob.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

#include "base/error.hpp"

namespace infermeter {

Blob::Blob(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  view_ = *owner;
  owner_ = std::move(owner);
}

Blob Blob::map(int descriptor, size_t size) {
  Blob blob;
  if (size == 0) return blob;
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) throw RunError("cannot map a file: " + errno_text());
  blob.owner_ = std::shared_ptr<void>(start, [size](void* at) { munmap(at, size); });
  blob.view_ = {static_cast<const char*>(start), size};
  blob.mapped_ = true;
  return blob;
}

Blob Blob::slice(size_t offset, size_t size) const {
  Blob part = *this;
  part.view_ = view_.substr(offset, size);
  return part;
}

void Blob::for_each_piece(const std::function<void(std::string_view)>& action) const {
  constexpr size_t piece_bytes = size_t{8} << 20U;
  for (size_t at = 0; at < size(); at += piece_bytes) {
    const Blob piece = slice(at, piece_bytes);
    action(piece.view());
    piece.release_pages();
  }
}

void Blob::release_pages() const {
  if (!mapped_ || view_.empty()) return;
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const size_t into_page = reinterpret_cast<uintptr_t>(data()) % page;
  madvise(const_cast<char*>(data()) - into_page, size() + into_page, MADV_DONTNEED);
}

}  // namespace infermeter
