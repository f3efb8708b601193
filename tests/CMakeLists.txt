find_package(GTest REQUIRED)
set(unity ${CMAKE_UNITY_BUILD})
set(CMAKE_UNITY_BUILD OFF)
# The tests' own code is not worth the time that optimising it takes.
add_compile_options(-Og)

add_library(infermeter_scripted STATIC support/computing_session.cpp support/scripted_backend.cpp)
target_include_directories(infermeter_scripted PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(infermeter_scripted PUBLIC infermeter_backends)

# The real command line with the scripted back end added, for the tests in cli/.
add_executable(infermeter-scripted support/scripted_main.cpp)
target_link_libraries(infermeter-scripted PRIVATE infermeter_cli infermeter_scripted)

file(GLOB unit_tests CONFIGURE_DEPENDS */*_test.cpp)
add_executable(infermeter-tests
  support/test_main.cpp support/fake_host.cpp support/scripted_device.cpp inputs/files.cpp ${unit_tests})
# Each folder's tests are compiled as one unit. GCC then takes a fixture for one in a header.
target_compile_options(infermeter-tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
set_target_properties(infermeter-tests PROPERTIES UNITY_BUILD ${unity} UNITY_BUILD_MODE GROUP)
foreach(file IN LISTS unit_tests)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${folder})
endforeach()
target_link_libraries(infermeter-tests PRIVATE
  infermeter_cli infermeter_scripted GTest::gtest JPEG::JPEG PNG::PNG ZLIB::ZLIB libzip::zip)

set_source_files_properties(backends/onnxruntime_devices_test.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem;${ONNXRUNTIME_INCLUDE_DIR}" COMPILE_DEFINITIONS ORT_API_MANUAL_INIT)

set_source_files_properties(
  backends/embedded_models_test.cpp sources/paddle_test.cpp predict/slim_table_test.cpp PROPERTIES
  COMPILE_DEFINITIONS INFERMETER_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

add_dependencies(infermeter-tests infermeter-worker)
add_test(NAME unit COMMAND infermeter-tests)

add_library(twice MODULE support/twice_operator.cpp)
target_include_directories(twice SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_definitions(twice PRIVATE ORT_API_MANUAL_INIT)
set_target_properties(twice PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# Every build compiles the fuzz target, so that it stays sound; only clang can link it.
add_library(infermeter_fuzz OBJECT fuzz/readers.cpp)
target_link_libraries(infermeter_fuzz PUBLIC infermeter_inputs_dataset infermeter_predict_imports)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(infermeter-fuzz EXCLUDE_FROM_ALL)
  target_link_libraries(infermeter-fuzz PRIVATE infermeter_fuzz)
  target_link_options(infermeter-fuzz PRIVATE -fsanitize=fuzzer)
endif()

# The programs of a tuned folder, so that clang-tidy checks those whose runtimes' headers are here.
if(OPENVINO_INCLUDE_DIR AND TVM_FFI_INCLUDE_DIR)
  file(GLOB programs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/tune/programs/*.cpp)
  list(FILTER programs EXCLUDE REGEX "/tensorrt_cuda.cpp$")
  add_library(tuned_programs OBJECT EXCLUDE_FROM_ALL ${programs})
  set_target_properties(tuned_programs PROPERTIES CXX_STANDARD 17)
  target_include_directories(tuned_programs SYSTEM PRIVATE
    ${ONNXRUNTIME_INCLUDE_DIR} ${OPENVINO_INCLUDE_DIR} ${TVM_FFI_INCLUDE_DIR} stand_ins/cuda)
endif()

add_subdirectory(stand_ins/cuda)
add_subdirectory(stand_ins/tensorrt)
