# A project of its own, which uses an installed infermeter:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(latency CXX)

find_package(infermeter 0.1 REQUIRED)
add_executable(latency latency.cpp)
target_link_libraries(latency PRIVATE infermeter::infermeter)
