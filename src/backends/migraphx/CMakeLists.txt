add_layer(backends/migraphx HOT USES runtime/gpu)
