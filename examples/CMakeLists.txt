file(GLOB sources CONFIGURE_DEPENDS can_ids/*.cpp)
add_executable(can-dataset ${sources})
target_link_libraries(can-dataset PRIVATE infermeter_base CLI11::CLI11 fmt::fmt ZLIB::ZLIB)
target_compile_options(can-dataset PRIVATE ${INFERMETER_HOT_FLAGS})
