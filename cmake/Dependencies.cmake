find_package(CLI11 2.4 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt 10 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(JPEG REQUIRED)
find_package(ONNX 1.22 REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

# import_library(TARGET HEADER LIBRARY), for libraries whose CMake package is missing or asks for
# more than the library.
function(import_library target header library)
  find_path(${library}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${library}_LIBRARY ${library} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${${library}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${library}_INCLUDE_DIR})
endfunction()

import_library(xxhash::xxhash xxhash.h xxhash)
import_library(libzip::zip zip.h zip)

# The runtimes are loaded at run time, so the build needs only their headers.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
  PATH_SUFFIXES onnxruntime onnxruntime/core/session REQUIRED)

find_package(Python3 COMPONENTS Interpreter QUIET)
find_path(OPENVINO_INCLUDE_DIR openvino/c/openvino.h HINTS ${Python3_SITEARCH}/openvino/include)
if(NOT OPENVINO_INCLUDE_DIR)
  message(WARNING "OpenVINO's headers were not found, so that back end is left out. "
                  "Run `pip install openvino` or set OPENVINO_INCLUDE_DIR.")
endif()

find_path(TVM_FFI_INCLUDE_DIR tvm/ffi/c_api.h HINTS ${Python3_SITEARCH}/tvm_ffi/include)
if(NOT TVM_FFI_INCLUDE_DIR)
  message(WARNING "TVM's headers were not found, so that back end is left out. "
                  "Run `pip install apache-tvm` or set TVM_FFI_INCLUDE_DIR.")
endif()
