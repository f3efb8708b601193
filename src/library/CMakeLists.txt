# The installed library, its headers and its CMake package.
include(CheckLinkerFlag)
include(CMakePackageConfigHelpers)

add_library(infermeter-library SHARED library.cpp)
set_target_properties(infermeter-library PROPERTIES
  OUTPUT_NAME infermeter
  EXPORT_NAME infermeter
  SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(infermeter PROPERTIES EXPORT_NAME cli)
target_include_directories(infermeter-library
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(infermeter-library PRIVATE INFERMETER_VERSION="${PROJECT_VERSION}")
target_compile_features(infermeter-library INTERFACE cxx_std_17)
target_link_libraries(infermeter-library PRIVATE rapidjson::rapidjson ${CMAKE_DL_LIBS})
target_compile_options(infermeter-library PRIVATE ${INFERMETER_HOT_FLAGS})
target_link_options(infermeter-library PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# The caller's C++ library may be older than this compiler's, so the library holds its own, hidden.
check_linker_flag(CXX -static-libstdc++ HAVE_STATIC_LIBSTDCXX)
if(HAVE_STATIC_LIBSTDCXX)
  target_link_options(infermeter-library PRIVATE -static-libstdc++ -static-libgcc)
endif()

write_basic_package_version_file(infermeterConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS infermeter infermeter-library EXPORT infermeter
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)
install(EXPORT infermeter NAMESPACE infermeter::
  FILE infermeterConfig.cmake DESTINATION lib/cmake/infermeter)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/infermeterConfigVersion.cmake
  DESTINATION lib/cmake/infermeter)
