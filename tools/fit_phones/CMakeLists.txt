add_executable(fit-phones main.cpp phone_fit.cpp published.cpp restore_kernels.cpp)
target_link_libraries(fit-phones PRIVATE infermeter_predict_phones fmt::fmt)
