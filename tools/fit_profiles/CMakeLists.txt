add_executable(fit-profiles main.cpp board_data.cpp board_fit.cpp gpu_fit.cpp held_out.cpp
  phone_data.cpp phone_fit.cpp price_fit.cpp restore_kernels.cpp)
target_link_libraries(fit-profiles PRIVATE
  infermeter_commands_calibrate infermeter_predict_built_in infermeter_backends Eigen3::Eigen fmt::fmt)
target_compile_options(fit-profiles PRIVATE -O2)
