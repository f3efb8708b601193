cmake_minimum_required(VERSION 3.25)
project(infermeter VERSION 0.1.0 LANGUAGES C CXX)

option(INFERMETER_TESTS "Build the tests and the benchmarks" OFF)
option(INFERMETER_WORKER_ONLY "Build only infermeter-worker, which needs few libraries" OFF)
set(INFERMETER_HOT_FLAGS "" CACHE STRING "More flags for the folders in which time is spent")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# MIGraphX is loaded to prefer its own symbols. With -fPIE a program takes std::cerr into itself,
# and MIGraphX would write to the dead one that stays in the C++ library.
set(CMAKE_CXX_COMPILE_OPTIONS_PIE -fPIC)
# With -fPIC alone, no function that another file can call is ever inlined.
add_compile_options(-fno-semantic-interposition)
# The same inputs must give the same bytes on processors with and without fused multiply-adds.
add_compile_options(-ffp-contract=off)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
# Models are untrusted input: an index that a check missed must stop the program, not read on.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(LINKER:--as-needed)

# Most of a file's compile time goes to its headers, so each folder is compiled as one unit.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several files as one")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC spends a tenth of its time collecting garbage. This defers that until it holds 800 MB.
  add_compile_options(--param=ggc-min-heapsize=800000)
endif()

include(cmake/Dependencies.cmake)
include(cmake/EmbedFiles.cmake)
include(cmake/Layers.cmake)
add_subdirectory(src)
if(INFERMETER_WORKER_ONLY)
  return()
endif()
add_subdirectory(examples)

if(INFERMETER_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
  add_subdirectory(tools/fit_profiles)
endif()
