#include "graph/core/hollow.hpp"

#include <fcntl.h>

#include <atomic>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace infermeter {
namespace {

constexpr int64_t most_bytes = int64_t{1} << 34;

// Kept apart from the pages, so that asking about a tensor never maps them.
std::atomic<const char*> first_zero = nullptr;

const Blob& zero_pages() {
  static const Blob pages = [] {
    const Descriptor zeros(open("/dev/zero", O_RDONLY | O_CLOEXEC));
    Blob mapped = Blob::map(zeros.get(), most_bytes);
    first_zero = mapped.data();
    return mapped;
  }();
  return pages;
}

}  // namespace

Tensor hollow_tensor(ElementType type, Shape shape) {
  const int64_t bytes = is_known(shape) ? byte_size(type, shape) : -1;
  if (bytes < 0 || bytes > most_bytes) {
    throw UnsupportedError("a weight of shape " + format_shape(shape) + " is too large");
  }
  return {type, std::move(shape), zero_pages().slice(0, static_cast<size_t>(bytes))};
}

bool is_hollow(const Tensor& tensor) {
  return tensor.bytes.size() > 0 && tensor.bytes.data() == first_zero;
}

}  // namespace infermeter
