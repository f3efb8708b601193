find_path(TVM_FFI_INCLUDE_DIR tvm/ffi/c_api.h HINTS ${Python3_SITEARCH}/tvm_ffi/include)
add_layer(backends/tvm HOT USES runtime/gpu PRIVATE ${json})
embed_files(infermeter_backends_tvm HEADER backends/tvm/compiler.hpp
  FUNCTION tvm_helper_files FILES helper/*.py)
use_optional_headers(infermeter_backends_tvm TVM_FFI_INCLUDE_DIR apache-tvm)
