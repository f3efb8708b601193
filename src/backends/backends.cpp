#include "backends/backends.hpp"

// Adds the back end that a folder's `make_FOLDER_backend` makes.
#define INFERMETER_ADD(folder)                               \
  extern std::unique_ptr<Backend> make_##folder##_backend(); \
  backends.push_back(make_##folder##_backend())

namespace infermeter {

Backends builtin_backends() {
  Backends backends;
  INFERMETER_ADD(onnxruntime);
  INFERMETER_ADD(openvino);
  INFERMETER_ADD(tvm);
  INFERMETER_ADD(tensorrt);
  INFERMETER_ADD(migraphx);
  INFERMETER_ADD(torch);
  return backends;
}

}  // namespace infermeter
