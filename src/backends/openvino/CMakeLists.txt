find_path(OPENVINO_INCLUDE_DIR openvino/c/openvino.h HINTS ${Python3_SITEARCH}/openvino/include)
add_layer(backends/openvino HOT USES runtime)
use_optional_headers(infermeter_backends_openvino OPENVINO_INCLUDE_DIR openvino)
