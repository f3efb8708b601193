# The tests link it to the names of TensorRT's three libraries.
add_library(stand_in_tensorrt MODULE building.cpp library.cpp plan.cpp running.cpp stream.cpp)
target_include_directories(stand_in_tensorrt PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(stand_in_tensorrt PRIVATE
  infermeter_graph_onnx fmt::fmt nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_options(stand_in_tensorrt PRIVATE -O0)
target_link_options(stand_in_tensorrt PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
set_target_properties(stand_in_tensorrt PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins/tensorrt)
