#include "graph/transform/transpose.hpp"

#include <numeric>

#include "graph/core/facts.hpp"
#include "graph/core/hollow.hpp"

namespace infermeter {

Tensor transpose(const Tensor& tensor, std::vector<int64_t> order) {
  const size_t rank = tensor.shape.size();
  if (order.empty()) {
    order.resize(rank);
    std::iota(order.rbegin(), order.rend(), 0);
  }
  Shape shape(rank);
  Shape strides(rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    const size_t source = normalise_axis(order.at(axis), rank);
    shape[axis] = tensor.shape[source];
    strides[axis] = element_count(std::span(tensor.shape).subspan(source + 1));
  }
  if (is_hollow(tensor)) return hollow_tensor(tensor.type, shape);
  return make_tensor(tensor.type, shape, [&](int64_t index) {
    int64_t offset = 0;
    for (size_t axis = rank; axis-- > 0; index /= shape[axis]) {
      offset += index % shape[axis] * strides[axis];
    }
    return value_at(tensor, offset);
  });
}

}  // namespace infermeter
