add_layer(backends/torch USES runtime PRIVATE ${json})
