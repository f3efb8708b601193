#include "memory.hpp"

#include <sys/mman.h>

#include <map>
#include <mutex>

#include "settings.hpp"

namespace stand_in {
namespace {

struct Block {
  char* start = nullptr;
  char* bytes = nullptr;
  size_t size = 0;
  Place place = Place::pageable;
};

struct Heap {
  std::mutex mutex;
  std::map<const void*, Block> blocks;
  size_t device_bytes = 0;
};

// It is never destroyed, because a runtime frees memory while the process exits.
Heap& heap() {
  static auto* const only = new Heap;
  return *only;
}

Block block_at(const void* address) {
  const std::scoped_lock lock(heap().mutex);
  const auto after = heap().blocks.upper_bound(address);
  if (after == heap().blocks.begin()) return {};
  const Block& block = std::prev(after)->second;
  return address < block.start + block.size ? block : Block{};
}

char* map_pages(size_t size, int access) {
  void* start = mmap(nullptr, size, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? nullptr : static_cast<char*>(start);
}

}  // namespace

cudaError_t allocate(void** address, size_t size, Place place) {
  log("allocate");
  *address = nullptr;
  if (size == 0) return cudaSuccess;
  const std::scoped_lock lock(heap().mutex);
  const bool on_device = place == Place::device;
  if (on_device && size > total_bytes() - heap().device_bytes) return cudaErrorMemoryAllocation;
  char* bytes = map_pages(size, PROT_READ | PROT_WRITE);
  char* start = on_device ? map_pages(size, PROT_NONE) : bytes;
  if (bytes == nullptr || start == nullptr) return cudaErrorMemoryAllocation;
  heap().blocks[start] = {start, bytes, size, place};
  if (on_device) heap().device_bytes += size;
  *address = start;
  return cudaSuccess;
}

cudaError_t release(void* address) {
  const std::scoped_lock lock(heap().mutex);
  const auto entry = heap().blocks.extract(address);
  if (!entry) return address == nullptr ? cudaSuccess : cudaErrorInvalidValue;
  const Block& block = entry.mapped();
  munmap(block.bytes, block.size);
  if (block.place == Place::device) {
    munmap(block.start, block.size);
    heap().device_bytes -= block.size;
  }
  return cudaSuccess;
}

size_t free_bytes() {
  const std::scoped_lock lock(heap().mutex);
  return total_bytes() - heap().device_bytes;
}

Place place_of(const void* address) { return block_at(address).place; }

char* bytes_at(const void* address) {
  char* at = static_cast<char*>(const_cast<void*>(address));
  const Block block = block_at(address);
  return block.place == Place::device ? block.bytes + (at - block.start) : at;
}

}  // namespace stand_in
