find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)
add_layer(backends/onnxruntime HOT USES runtime/gpu)
target_include_directories(infermeter_backends_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_definitions(infermeter_backends_onnxruntime PRIVATE ORT_API_MANUAL_INIT)
embed_files(infermeter_backends_onnxruntime HEADER backends/onnxruntime/session.hpp
  FUNCTION trial_files FILES trial.onnx)
