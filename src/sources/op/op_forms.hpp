#pragma once

#include "sources/op/op_call.hpp"

namespace infermeter {

/// Turns a short form, such as `conv2d`, into the call of its ONNX operator, and leaves any other
/// call as it is. Throws InputError.
void expand_short_form(OperatorCall& call);

std::vector<std::string> short_form_names();
/// A spec that works, for the short form of that name where there is one.
std::string example_spec(std::string_view name);

}  // namespace infermeter
