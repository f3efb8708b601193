file(GLOB sources CONFIGURE_DEPENDS can_ids/*.cpp)
add_executable(can-dataset ${sources})
target_link_libraries(can-dataset PRIVATE infermeter_base CLI11::CLI11 fmt::fmt ZLIB::ZLIB)
