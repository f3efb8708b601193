#pragma once

// Conversions between Model and ONNX's protobuf classes. Those headers are slow to compile, so
// only the files of this folder that call the ONNX library include this one.

#include <onnx/onnx_pb.h>

#include <functional>

#include "graph/core/model.hpp"
#include "graph/onnx/onnx_file.hpp"

namespace infermeter {

struct ExternalReader {
  std::function<Blob(const ExternalRange&)> bytes_at;
  /// Where it is set, a tensor whose bytes cannot be had becomes hollow, and this is told why.
  std::function<void(const std::string&)> note_absence{};
};

/// Says where a tensor's bytes are stored, or nothing to keep them in the graph.
using ExternalPlacer = std::function<std::optional<ExternalRange>(const Tensor&)>;

/// These throw InputError for a message that breaks ONNX's rules.
Tensor from_proto(const onnx::TensorProto& proto, const ExternalReader& read);
/// It leaves only the header in `proto`.
Model from_proto(onnx::ModelProto& proto, const ExternalReader& read);

/// These fill an empty message, which may belong to an arena.
void to_proto(const Tensor& tensor, const ExternalPlacer& place, onnx::TensorProto& proto);
void to_proto(const Node& node, const ExternalPlacer& place, onnx::NodeProto& proto);
void to_proto(const Model& model, const ExternalPlacer& place, onnx::ModelProto& proto);

}  // namespace infermeter
