#pragma once

#include "graph/core/operators.hpp"
#include "sources/paddle/call.hpp"

namespace infermeter::paddle {

/// The ONNX opset that the rules write.
inline constexpr int64_t opset = 21;

/// Writes an operation in standard operators, and gives its main output. A rule that binds that
/// output itself gives an empty name.
using Rule = Value (*)(Call&);
using Rules = OperatorTable<Rule>;

// By Paddle's operator type.
Rules elementwise_rules();
Rules image_rules();
Rules indexing_rules();
Rules layer_rules();
Rules layout_rules();
Rules quantisation_rules();
Rules reduction_rules();
Rules value_rules();

/// ONNX has channels first, so an operation that has them last is put between two transposes.
bool has_channels_last(const Call& call);
Value channels_first(Call& call, const Value& value);
Value own_layout(Call& call, const Value& value);

/// The activation that an optimised graph has fused into an operation, applied to its result.
Value fused_activation(Call& call, const Value& value);

/// The two factors of a convolution or a matrix product. Both come from a DequantizeLinear when the
/// operation is marked as quantised.
std::pair<Value, Value> factors(Call& call, std::string_view activation, std::string_view weight);

/// Leaves an operation as a node of the domain `paddle`, which states the shapes of its outputs.
void keep_untranslated(const Program& program, const Operation& operation, Draft& draft);

}  // namespace infermeter::paddle
