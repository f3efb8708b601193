# The GPU runtimes are optional. They too are loaded at run time, so the build needs only headers.

# vendor_headers(TARGET FOLDER...)
# A system's own include folder also holds its C library's headers, which must not hide the
# compiler's, so it is searched last.
function(vendor_headers target)
  foreach(folder IN LISTS ARGN)
    if(folder MATCHES "/usr/include(/[^/]+-linux-gnu)?/?$")
      target_compile_options(${target} PRIVATE -idirafter${folder})
    else()
      target_include_directories(${target} SYSTEM PRIVATE ${folder})
    endif()
  endforeach()
endfunction()

# MIGraphX is loaded to prefer its own symbols. With -fPIE a program takes std::cerr into itself,
# and MIGraphX would write to the dead one that stays in the C++ library.
set(CMAKE_CXX_COMPILE_OPTIONS_PIE -fPIC)

find_path(TENSORRT_INCLUDE_DIR NvOnnxParser.h
  PATHS /usr/include/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu
  DOC "The folder that holds NvInfer.h, or a list with one for each major version")

# Sets TENSORRT_MAJORS, and TENSORRT_<major>_HEADERS for each.
set(TENSORRT_MAJORS "")
if(TENSORRT_INCLUDE_DIR)
  find_path(CUDA_INCLUDE_DIR cuda_runtime_api.h
    HINTS $ENV{CUDA_PATH}/include /usr/local/cuda/include)
  foreach(folder IN LISTS TENSORRT_INCLUDE_DIR)
    file(READ ${folder}/NvInferVersion.h text)
    foreach(part MAJOR MINOR)
      string(REGEX MATCH "#define (TRT_${part}_ENTERPRISE|NV_TENSORRT_${part}) ([0-9]+)" _ "${text}")
      set(tensorrt_${part} ${CMAKE_MATCH_2})
    endforeach()
    if("${tensorrt_MAJOR}.${tensorrt_MINOR}" VERSION_LESS 10.12)
      message(WARNING "The TensorRT in ${folder} is older than 10.12, so it is left out.")
    elseif(NOT CUDA_INCLUDE_DIR)
      message(WARNING "TensorRT is left out for want of CUDA's headers. Set CUDA_INCLUDE_DIR.")
    else()
      list(APPEND TENSORRT_MAJORS ${tensorrt_MAJOR})
      set(TENSORRT_${tensorrt_MAJOR}_HEADERS ${folder} ${CUDA_INCLUDE_DIR})
    endif()
  endforeach()
endif()
