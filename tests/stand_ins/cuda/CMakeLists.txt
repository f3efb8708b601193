# Each has a folder of its own, which a test puts on LD_LIBRARY_PATH.
set(folder ${PROJECT_BINARY_DIR}/stand_ins)

add_library(stand_in_nvml MODULE nvml.cpp)
set_target_properties(stand_in_nvml PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder}/nvml OUTPUT_NAME nvidia-ml SUFFIX .so.1)

add_library(stand_in_cuda MODULE driver.cpp libraries.cpp memory.cpp runtime.cpp streams.cpp)
set_target_properties(stand_in_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder}/cuda)

# One file answers to every name. What was linked to a name asks for a symbol version of that name.
set(names libcuda.so.1 libcudart.so libcudart.so.13 libcublas.so.13 libcublasLt.so.13
  libcudnn.so.9 libcurand.so.10)
set(versions "")
file(MAKE_DIRECTORY ${folder}/cuda)
foreach(name IN LISTS names)
  file(CREATE_LINK libstand_in_cuda.so ${folder}/cuda/${name} SYMBOLIC)
  string(APPEND versions "${name} {};\n")
endforeach()
file(CONFIGURE OUTPUT versions CONTENT "${versions}")
target_link_options(stand_in_cuda PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions)
