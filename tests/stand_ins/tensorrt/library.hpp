#pragma once

#include <string>
#include <string_view>

#include "backends/tensorrt/callbacks.hpp"
#include "base/shape.hpp"

// A stand-in for TensorRT, laid out by infermeter's declarations. NVIDIA's bindings work on it only
// if those are right, and infermeter works on it only if it makes its calls as they do.
//
// STAND_IN_TENSORRT_VERSION  the release, as in 101601
// STAND_IN_TENSORRT_LOG      a file, which gets a line for each call: method, slot and arguments
// STAND_IN_TENSORRT_FAULT    a way to go wrong; see the uses of `has_fault`

namespace infermeter::stand_in {

trt::Major major_version();
bool has_fault(std::string_view name);
void record(const std::string& line);
void record_interface(const trt::Versioned& callback);
/// Gives an error to a logger that was handed to the library.
void log_error(void* logger, const std::string& message);

Shape to_shape(const trt::Dims& dims);
trt::Dims to_dims(const Shape& shape);

}  // namespace infermeter::stand_in
