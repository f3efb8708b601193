#include "backends/backends.hpp"

#include "backends/onnxruntime/backend.hpp"
#include "backends/openvino/backend.hpp"
#include "backends/tvm/backend.hpp"

namespace infermeter {

Backends builtin_backends() {
  Backends backends;
  backends.push_back(make_onnxruntime_backend());
  backends.push_back(make_openvino_backend());
  backends.push_back(make_tvm_backend());
  return backends;
}

}  // namespace infermeter
