#include "backends/onnxruntime/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/checks.hpp"

namespace infermeter {
namespace {

Port declared_port(const Ort::AllocatedStringPtr& name, const Ort::TypeInfo& type) {
  if (type.GetONNXType() != ONNX_TYPE_TENSOR) return {name.get(), ElementType::undefined, {}};
  const auto info = type.GetTensorTypeAndShapeInfo();
  return {name.get(), static_cast<ElementType>(info.GetElementType()), info.GetShape()};
}

}  // namespace

Ort::Value to_value(const Tensor& tensor) {
  const Ort::AllocatorWithDefaultOptions allocator;
  Ort::Value value = Ort::Value::CreateTensor(allocator, tensor.shape.data(), tensor.shape.size(),
                                              static_cast<ONNXTensorElementDataType>(tensor.type));
  for (size_t i = 0; i < tensor.strings.size(); ++i) {
    value.FillStringTensorElement(tensor.strings[i].c_str(), i);
  }
  size_t done = 0;
  tensor.bytes.for_each_piece([&](std::string_view piece) {
    std::ranges::copy(piece, static_cast<char*>(value.GetTensorMutableRawData()) + done);
    done += piece.size();
  });
  return value;
}

Ort::Value view_as_value(const Tensor& tensor, const Ort::MemoryInfo& memory) {
  if (tensor.bytes.size() == 0) return to_value(tensor);
  // The runtime never writes to an input.
  return Ort::Value::CreateTensor(memory, const_cast<char*>(tensor.bytes.data()),
                                  tensor.bytes.size(), tensor.shape.data(), tensor.shape.size(),
                                  static_cast<ONNXTensorElementDataType>(tensor.type));
}

void collect(const std::string& name, const Ort::Value& value, TensorMap& tensors, Bytes bytes) {
  if (value == nullptr || !value.HasValue() || value.IsSparseTensor()) return;
  if (!value.IsTensor()) {
    const Ort::AllocatorWithDefaultOptions allocator;
    for (int i = 0; std::cmp_less(i, value.GetCount()); ++i) {
      collect(fmt::format("{}[{}]", name, i), value.GetValue(i, allocator), tensors);
    }
    return;
  }
  const auto info = value.GetTensorTypeAndShapeInfo();
  Tensor& tensor = tensors[name];
  tensor.type = static_cast<ElementType>(info.GetElementType());
  tensor.shape = info.GetShape();
  if (tensor.type == ElementType::string) {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      tensor.strings.push_back(value.GetStringTensorElement(i));
    }
  } else if (const auto size = static_cast<size_t>(byte_size(tensor.type, tensor.shape));
             size > 0) {
    // The call for constant data came with 1.23.
    void* data = nullptr;
    Ort::ThrowOnError(Ort::GetApi().GetTensorMutableData(value, &data));
    const std::string_view view(static_cast<const char*>(data), size);
    tensor.bytes = bytes == Bytes::borrowed ? Blob::borrow(view) : Blob(std::string(view));
  }
}

Port port_of(const std::string& name, const Ort::Value& value) {
  if (!value.HasValue() || !value.IsTensor()) return {name, ElementType::undefined, {}};
  const auto info = value.GetTensorTypeAndShapeInfo();
  return {name, static_cast<ElementType>(info.GetElementType()), info.GetShape()};
}

bool has_bytes(const Port& port) {
  return port.type != ElementType::undefined && port.type != ElementType::string;
}

std::span<char> bytes_of(Ort::Value& value) {
  const Port port = port_of("", value);
  return {static_cast<char*>(value.GetTensorMutableRawData()),
          static_cast<size_t>(byte_size(port.type, port.shape))};
}

Ort::Value& state_input(std::map<std::string, Ort::Value>& inputs, const std::string& name,
                        const Port& output) {
  if (!inputs.contains(name)) throw RunError("no input " + quote(name) + " was fed; check --state");
  check_state_link(port_of(name, inputs.at(name)), output);
  return inputs.at(name);
}

Signature signature_of(const Ort::Session& session) {
  const Ort::AllocatorWithDefaultOptions allocator;
  Signature signature;
  for (size_t i = 0; i < session.GetInputCount(); ++i) {
    signature.inputs.push_back(
        declared_port(session.GetInputNameAllocated(i, allocator), session.GetInputTypeInfo(i)));
  }
  for (size_t i = 0; i < session.GetOutputCount(); ++i) {
    signature.outputs.push_back(
        declared_port(session.GetOutputNameAllocated(i, allocator), session.GetOutputTypeInfo(i)));
  }
  return signature;
}

}  // namespace infermeter
