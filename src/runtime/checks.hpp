#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

// What several back ends check, so that they refuse in the same words.

/// Whether a shape is one that `declared` allows.
bool fits_shape(const Shape& shape, const Shape& declared);
/// Throws RunError, which says how the tensor differs from the input.
[[noreturn]] void refuse_input(const Port& input, const Tensor& tensor);
/// The same, unless the tensor has the input's type and fits its shape.
void check_input(const Port& input, const Tensor& tensor);

/// Throws UnsupportedError unless the bytes of `output` can take the place of those of `input`.
void check_state_link(const Port& input, const Port& output);

/// A refusal for each of the user's options that is not `known`.
std::vector<std::string> unknown_options(std::string_view backend, const RuntimeSettings& settings,
                                         const std::vector<std::string>& known);

/// Throws a runtime's message: as UnsupportedError if it has any of the `refusals`, which are in
/// lower case, and else as RunError.
[[noreturn]] void throw_failure(const std::string& message,
                                std::initializer_list<std::string_view> refusals);

}  // namespace infermeter
