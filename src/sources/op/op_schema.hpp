#pragma once

#include "graph/core/model.hpp"
#include "sources/op/op_call.hpp"

namespace infermeter {

// What the ONNX library knows of a call's operator. Both throw InputError.

struct ResolvedCall {
  Node node;  ///< with named operands and typed attributes
  std::map<std::string, int64_t> opsets;
};

/// In a domain that the library does not know, an attribute's type follows from its spelling.
ResolvedCall resolve_call(const OperatorCall& call);

/// Checks a model of one node, and gives that node's outputs. Where the library cannot tell them,
/// they have no dimensions.
std::vector<ValueInfo> checked_outputs(const Model& model);

}  // namespace infermeter
