add_layer(backends/tensorrt HOT USES runtime/gpu PRIVATE ${json})
embed_files(infermeter_backends_tensorrt HEADER backends/tensorrt/self_test.hpp
  FUNCTION self_test_files FILES self_test.onnx)
