# add_layer(FOLDER [USES folders...] [PRIVATE libraries...] [EXCEPT files...])
# One library for each folder. Dependencies point one way, from later calls to earlier ones.
function(add_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;PRIVATE;EXCEPT")
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${folder}/*.cpp)
  list(REMOVE_ITEM sources "" ${layer_EXCEPT})
  list(TRANSFORM sources PREPEND ${folder}/)
  list(TRANSFORM layer_USES PREPEND infermeter_)
  cmake_path(GET folder FILENAME name)
  add_library(infermeter_${name} STATIC ${sources})
  target_include_directories(infermeter_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(infermeter_${name} PUBLIC ${layer_USES} PRIVATE fmt::fmt ${layer_PRIVATE})
endfunction()

set(json nlohmann_json::nlohmann_json)

add_layer(base PRIVATE ${json} xxhash::xxhash ${CMAKE_DL_LIBS})
add_layer(model USES base PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
add_layer(data USES model PRIVATE ${json} libzip::zip)
add_layer(dataset USES data PRIVATE JPEG::JPEG PNG::PNG ZLIB::ZLIB)
add_layer(paddle USES model PRIVATE ${json})
add_layer(transform USES model)
add_layer(precision USES transform)
add_layer(record USES base PRIVATE ${json})
add_layer(runtime USES record)
add_layer(device USES runtime)

add_layer(backends/onnxruntime USES device model)
target_include_directories(infermeter_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_definitions(infermeter_onnxruntime PRIVATE ORT_API_MANUAL_INIT)
if(OPENVINO_INCLUDE_DIR)
  add_layer(backends/openvino USES runtime EXCEPT not_built.cpp)
  target_include_directories(infermeter_openvino SYSTEM PRIVATE ${OPENVINO_INCLUDE_DIR})
else()
  add_layer(backends/openvino USES runtime
    EXCEPT api.cpp backend.cpp compiled_model.cpp counters.cpp session.cpp tensors.cpp)
endif()
if(TVM_FFI_INCLUDE_DIR)
  add_layer(backends/tvm USES device PRIVATE ${json} EXCEPT not_built.cpp)
  target_include_directories(infermeter_tvm SYSTEM PRIVATE ${TVM_FFI_INCLUDE_DIR})
  embed_files(infermeter_tvm HEADER backends/tvm/helper_files.hpp FUNCTION tvm_helper_files
    FILES backends/tvm/helper/*.py)
else()
  add_layer(backends/tvm USES runtime PRIVATE ${json}
    EXCEPT api.cpp backend.cpp compiler.cpp cuda.cpp kernel_timer.cpp session.cpp)
endif()
add_layer(backends/tensorrt USES device model PRIVATE ${json})
add_layer(backends/migraphx USES device model)
add_layer(backends/torch USES model runtime PRIVATE ${json})
add_layer(backends USES onnxruntime openvino tvm tensorrt migraphx torch)

add_layer(measure USES device PRIVATE ${json})
add_layer(accuracy USES record)
add_layer(profile USES transform runtime PRIVATE ${json})
# The probe of peak arithmetic must be at its best in every kind of build.
set_source_files_properties(profile/peak_loops.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-ffp-contract=fast;-fno-sanitize=all")
add_layer(networks USES model)
add_layer(predict USES precision profile PRIVATE ${json} Eigen3::Eigen)
add_layer(report USES record PRIVATE ${json})
embed_files(infermeter_report HEADER report/page_files.hpp FUNCTION page_files FILES report/page/*)
add_layer(phones USES predict)
embed_files(infermeter_phones HEADER phones/built_in.hpp FUNCTION phone_files
  FILES phones/parameters.txt)
add_layer(imports USES paddle predict)
add_layer(tune USES runtime)
embed_files(infermeter_tune HEADER tune/program_parts.hpp FUNCTION program_part_files
  FILES tune/parts/*.py tune/parts/*.hpp)
add_layer(jobs USES accuracy dataset imports measure paddle phones precision predict profile tune
  PRIVATE ${json})
add_layer(calibration USES jobs networks PRIVATE ${json})
add_layer(conformance USES jobs report PRIVATE ${json})
add_layer(cli USES calibration conformance PRIVATE ${json} CLI11::CLI11 EXCEPT main.cpp)

# Set on single files, so that a change rebuilds only those.
set_source_files_properties(cli/parser.cpp measure/machine.cpp PROPERTIES
  COMPILE_DEFINITIONS INFERMETER_VERSION="${PROJECT_VERSION}")
cmake_path(GET Python3_EXECUTABLE PARENT_PATH python_folder)
set_source_files_properties(runtime/locate.cpp PROPERTIES
  COMPILE_DEFINITIONS INFERMETER_PYTHON_PREFIX="${python_folder}/..")

add_executable(infermeter cli/main.cpp)
target_link_libraries(infermeter PRIVATE infermeter_cli infermeter_backends)
add_subdirectory(library)
