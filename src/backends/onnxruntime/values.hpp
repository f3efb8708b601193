#pragma once

#include <onnxruntime_cxx_api.h>

#include <span>

#include "runtime/backend.hpp"

namespace infermeter {

// Conversions between our tensors and ONNX Runtime's values in host memory.

Ort::Value to_value(const Tensor& tensor);
/// The same without a copy where it can be. The tensor must outlive the value.
Ort::Value view_as_value(const Tensor& tensor, const Ort::MemoryInfo& memory);

enum class Bytes { copied, borrowed };
/// Puts a value into `tensors`. Those of a sequence or a map are `name[0]`, ..., and are copied.
void collect(const std::string& name, const Ort::Value& value, TensorMap& tensors,
             Bytes bytes = Bytes::copied);

/// The type is undefined for a value that is no tensor.
Port port_of(const std::string& name, const Ort::Value& value);
/// Whether it is a tensor that holds no strings.
bool has_bytes(const Port& port);
/// The elements of such a tensor.
std::span<char> bytes_of(Ort::Value& value);

/// The input that `output` feeds. Throws RunError when none has that name, and UnsupportedError
/// when the two differ.
Ort::Value& state_input(std::map<std::string, Ort::Value>& inputs, const std::string& name,
                        const Port& output);

Signature signature_of(const Ort::Session& session);

}  // namespace infermeter
