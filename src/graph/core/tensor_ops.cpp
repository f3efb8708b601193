#include "graph/core/tensor_ops.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <numeric>

#include "base/error.hpp"
#include "graph/core/facts.hpp"

namespace infermeter {
namespace {

constexpr int64_t most_bytes = int64_t{1} << 34;

// Hollow tensors share their zeros, so together they need little more address space than the
// largest.
Blob shared_zeros(size_t size) {
  static std::mutex guard;
  static Blob zeros;
  const std::scoped_lock lock(guard);
  if (zeros.size() < size) zeros = Blob::zeros(std::max(size, zeros.size() + zeros.size() / 4));
  return zeros.slice(0, size);
}

}  // namespace

Tensor hollow_tensor(ElementType type, Shape shape) {
  const int64_t bytes = is_known(shape) ? byte_size(type, shape) : -1;
  if (bytes < 0 || bytes > most_bytes) {
    throw UnsupportedError("a weight of shape " + format_shape(shape) + " is too large");
  }
  return {type, std::move(shape), shared_zeros(static_cast<size_t>(bytes))};
}

bool is_hollow(const Tensor& tensor) { return tensor.bytes.size() > 0 && tensor.bytes.is_zeros(); }

std::vector<int64_t> int_range(int64_t first, int64_t end) {
  std::vector<int64_t> values(std::max<int64_t>(end - first, 0));
  std::iota(values.begin(), values.end(), first);
  return values;
}

Tensor filled(ElementType type, Shape shape, double value) {
  return make_tensor(type, std::move(shape), [&](int64_t) { return value; });
}

Tensor with_type(const Tensor& tensor, ElementType type) {
  if (is_hollow(tensor)) return hollow_tensor(type, tensor.shape);
  if (tensor.type == ElementType::float32 && is_floating(type) && traits(type).bits == 16) {
    std::string narrow(tensor.bytes.size() / 2, '\0');
    round_floats(tensor.bytes.view(), type, narrow.data());
    tensor.bytes.release_pages();
    return {type, tensor.shape, Blob(std::move(narrow))};
  }
  // As in a Cast, an integer that does not fit keeps its low bits.
  if (is_integer(tensor.type) && is_integer(type))
    return make_int_tensor(type, tensor.shape, to_ints(tensor));
  return make_tensor(type, tensor.shape, [&](int64_t i) { return value_at(tensor, i); });
}

Tensor transpose(const Tensor& tensor, std::vector<int64_t> order) {
  const size_t rank = tensor.shape.size();
  if (order.empty()) {
    order.resize(rank);
    std::iota(order.rbegin(), order.rend(), 0);
  }
  Shape shape(rank);
  Shape strides(rank);
  std::vector<bool> is_taken(rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    const size_t source = normalise_axis(order.at(axis), rank);
    if (is_taken[source]) throw UnsupportedError("an order of axes names one twice");
    is_taken[source] = true;
    shape[axis] = tensor.shape[source];
    strides[axis] = element_count(std::span(tensor.shape).subspan(source + 1));
  }
  if (is_hollow(tensor)) return hollow_tensor(tensor.type, shape);
  if (!is_numeric(tensor.type))
    throw UnsupportedError("cannot compute with " + std::string(name_of(tensor.type)) + " values");
  const int64_t width = traits(tensor.type).bits / 8;
  std::string bytes(tensor.bytes.size(), '\0');
  Shape place(rank);
  for (int64_t to = 0, from = 0; to < std::ssize(bytes); to += width) {
    std::memcpy(bytes.data() + to, tensor.bytes.data() + from * width, width);
    for (size_t axis = rank; axis-- > 0; place[axis] = 0) {
      from += strides[axis];
      if (++place[axis] < shape[axis]) break;
      from -= strides[axis] * shape[axis];
    }
  }
  return {tensor.type, shape, Blob(std::move(bytes))};
}

std::vector<float> to_floats(const Tensor& tensor) {
  std::vector<float> values(tensor.bytes.size() / sizeof(float));
  if (!values.empty()) std::memcpy(values.data(), tensor.bytes.data(), tensor.bytes.size());
  return values;
}

}  // namespace infermeter
