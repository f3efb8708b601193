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

find_package(fmt 11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
# A worker needs it only for OpenVINO.
if(INFERMETER_WORKER_ONLY)
  find_package(pugixml 1.11 QUIET)
else()
  find_package(pugixml 1.11 REQUIRED)
endif()
import_library(xxhash::xxhash xxhash.h xxhash)
find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
add_library(utf8cpp::utf8cpp INTERFACE IMPORTED)
target_include_directories(utf8cpp::utf8cpp INTERFACE ${UTFCPP_INCLUDE_DIR})
# It reads NaN, Infinity and JSON lines, which users' arrays hold and nlohmann/json refuses. It also
# reads large results and profiles several times sooner.
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
add_library(rapidjson::rapidjson INTERFACE IMPORTED)
target_include_directories(rapidjson::rapidjson INTERFACE ${RAPIDJSON_INCLUDE_DIR})
# Some runtimes keep their headers in their wheels.
find_package(Python3 COMPONENTS Interpreter QUIET)
if(INFERMETER_WORKER_ONLY)
  return()
endif()

find_package(CLI11 2.4 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(FastFloat REQUIRED)
find_package(JPEG REQUIRED)
find_package(ONNX 1.22 REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
import_library(isal::isal isa-l/igzip_lib.h isal)
import_library(libzip::zip zip.h zip)
import_library(utf8proc::utf8proc utf8proc.h utf8proc)
find_package(unordered_dense 4.4 REQUIRED)
