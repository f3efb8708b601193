set(json nlohmann_json::nlohmann_json)

# A folder may include what it USES, and what those use. tests/cli/test_layout.py checks that.
add_layer(base HOT PRIVATE ${json} utf8cpp::utf8cpp xxhash::xxhash ${CMAKE_DL_LIBS})
add_layer(result HOT USES base PRIVATE ${json} rapidjson::rapidjson)
add_layer(runtime USES result PRIVATE ${json})
add_layer(runtime/gpu HOT USES runtime)
add_layer(worker HOT USES runtime/gpu EXCEPT main.cpp)
# The probe of peak arithmetic must be at its best in every kind of build.
set_source_files_properties(worker/peak_loops.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-ffp-contract=fast;-fno-sanitize=all")
add_subdirectory(backends)

# Set on single files, so that a change rebuilds only those.
set_source_files_properties(cli/parser.cpp runtime/machine.cpp PROPERTIES
  COMPILE_DEFINITIONS INFERMETER_VERSION="${PROJECT_VERSION}")
get_filename_component(python_folder "${Python3_EXECUTABLE}" DIRECTORY)
set_source_files_properties(runtime/locate.cpp PROPERTIES
  COMPILE_DEFINITIONS INFERMETER_PYTHON_PREFIX="${python_folder}/..")

add_executable(infermeter-worker worker/main.cpp)
# The linker keeps the first copy of a template that it meets, which must be an optimised one.
get_property(hot_objects GLOBAL PROPERTY hot_objects)
target_link_libraries(infermeter-worker PRIVATE ${hot_objects})
target_link_libraries(infermeter-worker PRIVATE infermeter_worker infermeter_backends fmt::fmt)
install(TARGETS infermeter-worker)
if(INFERMETER_WORKER_ONLY)
  return()
endif()

add_layer(graph/core HOT USES base)
target_link_libraries(infermeter_graph_core PUBLIC unordered_dense::unordered_dense)
add_layer(graph/onnx HOT USES graph/core PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
add_layer(graph/transform HOT USES graph/onnx)
add_layer(graph/precision HOT USES graph/transform)

add_layer(report USES result PRIVATE ${json})
embed_files(infermeter_report HEADER report/page_files.hpp FUNCTION page_files FILES report/page/*)

add_layer(measure/for_worker USES graph/onnx runtime)
add_layer(measure USES measure/for_worker)

add_layer(sources/zoo USES graph/core)
add_layer(sources/op USES graph/onnx PRIVATE ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
add_layer(sources/paddle HOT USES graph/onnx result PRIVATE ${json} protobuf::libprotobuf)
add_layer(sources/openvino HOT USES graph/onnx PRIVATE pugixml::pugixml)
add_layer(sources USES sources/zoo sources/op sources/openvino sources/paddle graph/transform runtime)

add_layer(inputs HOT USES graph/onnx PRIVATE ${json} libzip::zip rapidjson::rapidjson isal::isal
  FastFloat::fast_float)
add_layer(inputs/dataset HOT USES inputs PRIVATE JPEG::JPEG PNG::PNG utf8proc::utf8proc isal::isal
  FastFloat::fast_float)
# These loops go over every value of a data set, and are written for the compiler to vectorise.
set_source_files_properties(result/classification.cpp inputs/values.cpp inputs/dataset/image.cpp
  inputs/dataset/png_rows.cpp inputs/dataset/resize.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-fopenmp-simd;-fno-trapping-math")

add_layer(kernels HOT USES graph/transform runtime PRIVATE ${json})
add_layer(predict HOT USES graph/precision inputs kernels sources PRIVATE ${json} Eigen3::Eigen)
add_layer(predict/networks USES graph/core)
add_layer(predict/imports USES predict)
add_layer(predict/built_in USES predict/imports PRIVATE ${json})
embed_files(infermeter_predict_built_in HEADER predict/built_in/files.hpp FUNCTION built_in_files
  FILES predict/built_in/*.txt predict/built_in/*.json)
add_layer(predict/catalog USES predict/built_in)

add_layer(tune USES runtime)
embed_files(infermeter_tune HEADER tune/programs.hpp FUNCTION program_sources
  FILES tune/programs/*.py tune/programs/*.?pp)

add_layer(prepare/workload USES inputs measure sources)
add_layer(prepare/scoring HOT USES inputs/dataset prepare/workload PRIVATE Eigen3::Eigen)
add_layer(prepare/conversion USES predict predict/networks prepare/scoring)
add_layer(prepare USES prepare/conversion)

add_layer(commands USES prepare PRIVATE ${json})
add_layer(commands/calibrate USES commands PRIVATE ${json})
add_layer(commands/conformance USES graph/onnx measure PRIVATE ${json})
add_layer(commands/tune USES commands tune PRIVATE ${json})
add_layer(cli USES commands/calibrate commands/conformance commands/tune predict/catalog report worker
  PRIVATE ${json} CLI11::CLI11 EXCEPT main.cpp)

add_executable(infermeter cli/main.cpp)
add_dependencies(infermeter infermeter-worker)
get_property(hot_objects GLOBAL PROPERTY hot_objects)
target_link_libraries(infermeter PRIVATE ${hot_objects})
target_link_libraries(infermeter PRIVATE infermeter_cli infermeter_backends)
add_subdirectory(library)
