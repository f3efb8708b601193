#pragma once

#include "backends/migraphx/api.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// A tensor of a MIGraphX program, whose elements need not lie in row-major order.
struct BufferLayout {
  Port port;
  Shape strides;  ///< in elements; empty when it is row-major

  /// As it lies in memory: `port`, or else the flat run of elements that the strides reach.
  Port stored() const;
  /// The row-major tensor, from one in the stored form.
  Tensor unpack(const Tensor& stored) const;
};

/// Throws UnsupportedError for a dynamic shape, and for a type that has no counterpart here.
BufferLayout read_layout(const MigraphxApi& api, const mgx::Shape* shape, const std::string& name);

}  // namespace infermeter
