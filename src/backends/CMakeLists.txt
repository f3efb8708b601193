add_layer(backends/onnxruntime HOT USES graph/onnx runtime/gpu)
target_include_directories(infermeter_backends_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_definitions(infermeter_backends_onnxruntime PRIVATE ORT_API_MANUAL_INIT)
if(OPENVINO_INCLUDE_DIR)
  add_layer(backends/openvino HOT USES runtime EXCEPT not_built.cpp)
  target_include_directories(infermeter_backends_openvino SYSTEM PRIVATE ${OPENVINO_INCLUDE_DIR})
else()
  add_layer(backends/openvino USES runtime
    EXCEPT api.cpp backend.cpp compiled_model.cpp counters.cpp session.cpp tensors.cpp)
endif()
if(TVM_FFI_INCLUDE_DIR)
  add_layer(backends/tvm HOT USES runtime/gpu PRIVATE ${json} EXCEPT not_built.cpp)
  target_include_directories(infermeter_backends_tvm SYSTEM PRIVATE ${TVM_FFI_INCLUDE_DIR})
  embed_files(infermeter_backends_tvm HEADER backends/tvm/helper_files.hpp
    FUNCTION tvm_helper_files FILES tvm/helper/*.py)
else()
  add_layer(backends/tvm USES runtime PRIVATE ${json}
    EXCEPT api.cpp backend.cpp compiler.cpp cuda.cpp kernel_timer.cpp session.cpp)
endif()
add_layer(backends/tensorrt HOT USES graph/onnx runtime/gpu PRIVATE ${json})
add_layer(backends/migraphx HOT USES graph/onnx runtime/gpu)
add_layer(backends/torch USES graph/onnx runtime PRIVATE ${json})
add_layer(backends USES backends/onnxruntime backends/openvino backends/tvm backends/tensorrt
  backends/migraphx backends/torch)
