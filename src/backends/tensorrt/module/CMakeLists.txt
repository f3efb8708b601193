# The same sources make one module for each major version whose headers were found.
foreach(major IN LISTS TENSORRT_MAJORS)
  set(module tensorrt-${major})
  add_library(${module} MODULE api.cpp build.cpp engine.cpp entry.cpp session.cpp)
  vendor_headers(${module} ${TENSORRT_${major}_HEADERS})
  target_link_libraries(${module} PRIVATE infermeter_tensorrt fmt::fmt)
  target_link_options(${module} PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
  set_target_properties(${module} PROPERTIES
    PREFIX ""
    CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/infermeter)
  add_dependencies(infermeter_backends ${module})
  install(TARGETS ${module} LIBRARY DESTINATION lib/infermeter)
endforeach()
