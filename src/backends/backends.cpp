#include "backends/backends.hpp"

#include "backends/migraphx/backend.hpp"
#include "backends/onnxruntime/backend.hpp"
#include "backends/openvino/backend.hpp"
#include "backends/tensorrt/backend.hpp"
#include "backends/torch/backend.hpp"
#include "backends/tvm/backend.hpp"

namespace infermeter {

Backends builtin_backends() {
  Backends backends;
  backends.push_back(make_onnxruntime_backend());
  backends.push_back(make_openvino_backend());
  backends.push_back(make_tvm_backend());
  backends.push_back(make_tensorrt_backend());
  backends.push_back(make_migraphx_backend());
  if (auto torch = make_torch_backend()) backends.push_back(std::move(torch));
  return backends;
}

}  // namespace infermeter
