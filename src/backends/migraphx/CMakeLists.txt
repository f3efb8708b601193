add_layer(backends/migraphx HOT USES graph/onnx runtime/gpu)
