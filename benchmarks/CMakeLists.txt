add_executable(bare-loop bare_loop.c)
target_include_directories(bare-loop SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(bare-loop PRIVATE ${CMAKE_DL_LIBS})

add_executable(timed-call timed_call.cpp)
target_link_libraries(timed-call PRIVATE infermeter-library)
