#include "base/blob.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <new>

#include "base/error.hpp"

namespace infermeter {
namespace {

// It fails as an allocation does, so that nothing takes the failure for a fault of one node or
// case.
void* blank_pages(size_t size, int protection) {
  void* start = mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return start;
}

}  // namespace

Blob::Blob(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  view_ = *owner;
  owner_ = std::move(owner);
}

Blob::Blob(void* pages, size_t size, Kind kind)
    : owner_(pages, [size](void* at) { munmap(at, size); }),
      view_(static_cast<const char*>(pages), size),
      kind_(kind) {}

Blob Blob::map(int descriptor, size_t size) {
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) throw RunError("cannot map a file: " + errno_text());
  return {start, size, Kind::file};
}

Blob Blob::zeros(size_t size) {
  return size == 0 ? Blob() : Blob(blank_pages(size, PROT_READ), size, Kind::zeros);
}

Blob Blob::scattered(size_t size, const std::function<void(char*)>& write) {
  if (size == 0) return {};
  void* pages = blank_pages(size, PROT_READ | PROT_WRITE);
  Blob blob(pages, size, Kind::memory);
  write(static_cast<char*>(pages));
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

void Blob::release_behind(size_t offset) const {
  // Releasing the whole each time would take time by the square of its size.
  const size_t length = std::min(offset, size_t{8} << 20U);
  slice(offset - length, length).release_pages();
}

void Blob::release_pages() const {
  if (kind_ == Kind::memory || view_.empty()) return;
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const size_t into_page = reinterpret_cast<uintptr_t>(data()) % page;
  madvise(const_cast<char*>(data()) - into_page, size() + into_page, MADV_DONTNEED);
}

}  // namespace infermeter
