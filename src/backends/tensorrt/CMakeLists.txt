add_layer(backends/tensorrt HOT USES runtime/gpu PRIVATE ${json})
embed_files(infermeter_backends_tensorrt HEADER backends/tensorrt/engine.hpp
  FUNCTION self_test_files FILES self_test.onnx)
